CREATE OR REPLACE FUNCTION cleave.keep_backlog() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  INSERT INTO cleave.backlog
  SELECT OLD.relation, image, sign FROM (VALUES (OLD.old_row, -1), (OLD.new_row, 1)) side (image, sign) WHERE image <> '';
  RETURN NULL;
END $$;

-- An advisory lock is the switch. Writers share it if they can, and never wait for it. Whoever asks for it alone turns
-- the backlog on by asking, has it once all who wrote without a backlog have ended, and turns it off by disconnecting.
CREATE OR REPLACE TRIGGER kept AFTER DELETE ON cleave.change
FOR EACH ROW WHEN (NOT pg_try_advisory_xact_lock_shared(1668048225, 1)) EXECUTE FUNCTION cleave.keep_backlog();
ALTER TABLE cleave.change ENABLE ALWAYS TRIGGER kept;

CREATE OR REPLACE PROCEDURE cleave.start_backlog()
BEGIN ATOMIC
  SELECT pg_advisory_lock(1668048225, 1);
END;

-- The net effect, so that a row that changed often costs one delete and one insert. It comes in batches of about 2 MB,
-- as cleave.apply takes them, and the deletes come first.
CREATE OR REPLACE VIEW cleave.backlog_batch AS
SELECT cleave.label(relation) AS label,
  cleave.pack(array_agg(CASE WHEN gained THEN '' ELSE image END)::text) AS old_rows,
  cleave.pack(array_agg(CASE WHEN gained THEN image ELSE '' END)::text) AS new_rows
FROM (
  SELECT relation, image, times > 0 AS gained,
    sum(octet_length(image) + 100) OVER (PARTITION BY times > 0, relation ROWS UNBOUNDED PRECEDING) >> 21 AS batch
  FROM (SELECT relation, image, sum(sign) FROM cleave.backlog GROUP BY relation, image) net (relation, image, times),
    generate_series(1, abs(times))) change
GROUP BY gained, relation, batch ORDER BY gained;

-- Every write to a replicated table passes through this one table before it learns which nodes there are.
CREATE OR REPLACE PROCEDURE cleave.hold_replicated_writes() LANGUAGE plpgsql AS $$
BEGIN
  CALL cleave.yield_to_long_transactions('cleave.change'::regclass, readers_too => false);
  LOCK cleave.change IN SHARE MODE;
END $$;
