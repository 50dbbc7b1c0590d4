CREATE TABLE tasks (
  id bigserial PRIMARY KEY,
  account_id bigint NOT NULL REFERENCES accounts ON DELETE CASCADE,
  assignee_id bigint REFERENCES members ON DELETE SET NULL,
  parent_id bigint REFERENCES tasks ON DELETE CASCADE,
  title varchar(255) NOT NULL,
  version int NOT NULL
);
CREATE INDEX ON tasks (assignee_id);
