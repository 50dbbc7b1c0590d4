-- Who moves rows, and how a node shuts out whoever did before.

-- Only home's row is used. The token rises with each election.
CREATE TABLE cleave.election (
  token bigint NOT NULL,
  lease_until timestamptz NOT NULL
);
INSERT INTO cleave.election VALUES (0, '-infinity');

-- One row: the highest token that this node has seen.
CREATE TABLE cleave.mover (token bigint NOT NULL);
INSERT INTO cleave.mover VALUES (0);

-- Opens each transaction of a mover. Until that ends, no successor can act on this node.
CREATE PROCEDURE cleave.hold_token(held bigint) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM FROM cleave.mover WHERE token = held FOR SHARE;
  IF NOT FOUND THEN
    PERFORM cleave.fail('55M01', 'another router has taken over the moves', 'It finishes what this one began.');
  END IF;
END $$;

CREATE VIEW cleave.mover_connection AS
SELECT pid, part[1]::bigint AS token, part[2]::bigint AS leg
FROM pg_stat_activity, regexp_match(application_name, '^cleave mover ([0-9]{1,18})(?: leg ([0-9]{1,18}))?$') part
WHERE datname = current_database() AND part IS NOT NULL AND usesysid IN (SELECT oid FROM pg_roles WHERE rolsuper);

-- A paused mover may be holding its token, so its connections end first.
CREATE PROCEDURE cleave.raise_token(raised bigint) LANGUAGE plpgsql SET lock_timeout = '1s' AS $$
BEGIN
  IF (SELECT token FROM cleave.mover) < raised THEN
    PERFORM pg_terminate_backend(pid) FROM cleave.mover_connection WHERE token < raised;
    UPDATE cleave.mover SET token = raised WHERE token < raised;
  END IF;
END $$;
