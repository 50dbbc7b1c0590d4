CREATE OR REPLACE VIEW cleave.open_move AS
SELECT * FROM cleave.move WHERE state NOT IN ('done', 'cancelled', 'failed');

CREATE OR REPLACE VIEW cleave.stray AS
SELECT keyspace, CASE state WHEN 'cleaning' THEN source ELSE target END AS node, positions
FROM cleave.open_move WHERE state NOT IN ('planned', 'closing', 'reopening');

CREATE OR REPLACE VIEW cleave.open_drop AS
SELECT * FROM cleave.open_move WHERE state IN ('closing', 'dropping', 'reopening');

-- An hour's grace lets whoever waits for an old move see how it ended.
CREATE OR REPLACE FUNCTION cleave.forget_old_moves() RETURNS void
BEGIN ATOMIC
  DELETE FROM cleave.move
  WHERE state IN ('done', 'cancelled', 'failed') AND ended_at < now() - interval '1 hour'
    AND id <= (SELECT id FROM cleave.move ORDER BY id DESC OFFSET 1000 LIMIT 1);
END;
