-- The router works on its clients' connections, as their roles. What it may do there and they may not, it does between
-- enter and leave, all in one message. Entering takes a pass that only the cluster's secret can make, and that is good
-- once, for one purpose, in one transaction.

CREATE OR REPLACE FUNCTION cleave.challenge() RETURNS text SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
  INSERT INTO cleave.router_call VALUES (gen_random_uuid(), pg_current_xact_id())
  RETURNING set_config('cleave.nonce', nonce, true);
END;

-- As dev.cleave.catalog.Secret computes it.
CREATE OR REPLACE FUNCTION cleave.signature(secret text, message text) RETURNS text STABLE
RETURN encode(sha256(convert_to(secret, 'UTF8') || sha256(convert_to(secret || message, 'UTF8'))), 'hex');

CREATE OR REPLACE FUNCTION cleave.sign(message text) RETURNS text STABLE
RETURN (SELECT cleave.signature(secret, message) FROM cleave.cluster);

CREATE OR REPLACE FUNCTION cleave.enter(purpose text, pass text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  UPDATE cleave.router_call c SET purpose = enter.purpose
  WHERE c.nonce = current_setting('cleave.nonce', true) AND c.transaction = pg_current_xact_id()
    AND c.purpose IS NULL AND pass = cleave.sign(c.nonce || enter.purpose);
  IF NOT FOUND THEN
    PERFORM cleave.fail('insufficient_privilege', 'the pass is not valid',
      'Only a router of this cluster can make one.');
  END IF;
END $$;

-- It is told the nonce, because user code that ran in between could have changed the setting.
CREATE OR REPLACE PROCEDURE cleave.leave(nonce text)
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
BEGIN ATOMIC
  DELETE FROM cleave.router_call c WHERE c.nonce = leave.nonce AND c.transaction = pg_current_xact_id();
END;

CREATE OR REPLACE FUNCTION cleave.in_router_call(purpose text) RETURNS boolean SET enable_seqscan = off SET jit = off
RETURN EXISTS (
  SELECT FROM cleave.router_call c
  WHERE c.nonce = current_setting('cleave.nonce', true) AND c.transaction = pg_current_xact_id()
    AND c.purpose = in_router_call.purpose);

CREATE OR REPLACE PROCEDURE cleave.require_router_call(purpose text) LANGUAGE plpgsql AS $$
BEGIN
  IF NOT cleave.in_router_call(purpose) THEN
    PERFORM cleave.fail('insufficient_privilege', 'only a router may call this function', 'It is internal to Cleave.');
  END IF;
END $$;
