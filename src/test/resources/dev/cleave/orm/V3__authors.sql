ALTER TABLE tasks ADD author_id bigint REFERENCES members ON DELETE SET NULL;
UPDATE tasks SET author_id = assignee_id;
ALTER TABLE members DROP CONSTRAINT members_email_key;
CREATE UNIQUE INDEX members_email_once ON members (lower(email));
