-- A node's side of the gate, which dev.cleave.transaction.Gate explains.

CREATE OR REPLACE FUNCTION cleave.restamp() RETURNS bigint
RETURN setval('cleave.stamp', uuid_hash_extended(gen_random_uuid(), 0));

-- A participant calls this just before it prepares, and then keeps readers waiting until its outcome is applied. So it
-- takes a pass, which only a router can make and which is good for this transaction alone. The wait for readers is
-- short and none of the client's making, so the client's lock_timeout does not count.
CREATE OR REPLACE FUNCTION cleave.enter_gate(pass text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
  -- cleave.sign would be planned anew in each transaction.
  PERFORM FROM cleave.cluster WHERE pass = cleave.signature(secret, 'gate ' || node || ' ' || pg_current_xact_id()::text);
  IF NOT FOUND THEN
    PERFORM cleave.fail('insufficient_privilege', 'the pass is not valid',
      'Only a router of this cluster can make one.');
  END IF;
  LOCK cleave.gate IN ROW EXCLUSIVE MODE;
  PERFORM cleave.restamp();
END $$;

-- Ends the sessions that have been in the gate for seconds without preparing: those of a paused router, or of a role
-- that has had PostgreSQL take the lock by merely parsing a write. Returns all that are in it now, for the next call.
CREATE OR REPLACE FUNCTION cleave.clear_gate(seen_before text[]) RETURNS text[] STRICT
RETURN ARRAY(
  SELECT virtualtransaction FROM pg_locks
  WHERE relation = 'cleave.gate'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND granted AND pid IS NOT NULL AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'ShareLock')
    AND CASE WHEN virtualtransaction = ANY (seen_before) THEN NOT pg_terminate_backend(pid) ELSE true END);
