-- The bounds of partitions are real keys. Where every role can read them, they are enciphered under the cluster's secret.

-- Its own inverse: the bytes XOR a stream of hashes.
CREATE OR REPLACE FUNCTION cleave.cipher(bytes bytea, nonce bytea) RETURNS bytea STABLE
RETURN (
  SELECT substr(varbit_send(('x' || encode(bytes, 'hex'))::varbit # ('x' || left(stream, 2 * length(bytes)))::varbit), 5)
  FROM (
    SELECT string_agg(encode(sha512(convert_to(secret, 'UTF8') || nonce || int4send(block)), 'hex'), '' ORDER BY block)
    FROM cleave.cluster, generate_series(0, length(bytes) / 64) block) s (stream));

-- cleave.map, for a router that must ask on a client's connection. Both are in base64.
CREATE OR REPLACE FUNCTION cleave.sealed_map(OUT map text, OUT nonce text)
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
  SELECT encode(cleave.cipher(plain, random), 'base64'), encode(random, 'base64')
  FROM decode(cleave.map(), 'base64') plain, uuid_send(gen_random_uuid()) random;
END;

-- A guard's body is public. It cannot look its bounds up in a table, as a writer's snapshot may be older than it is.
-- This is not truly immutable, but being called so has it run once, when the guard is planned.
CREATE OR REPLACE FUNCTION cleave.unsealed(nonce text, sealed text) RETURNS cleave.intervals
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  -- An error, and not a guard that accepts all, if the secret cannot be seen.
  plain bytea NOT NULL := cleave.cipher(decode(sealed, 'hex'), decode(nonce, 'hex'));
BEGIN
  RETURN convert_from(plain, 'UTF8')::cleave.intervals;
END $$;

-- As cleave.within_source, for a guard. Equal intervals give equal text, so a guard that is up to date is left alone.
CREATE OR REPLACE FUNCTION cleave.sealed_within_source(position_source text, positions cleave.intervals) RETURNS text
STABLE SET bytea_output = hex
RETURN (
  SELECT format('%s OPERATOR(pg_catalog.<@) cleave.unsealed(%L, %L)', position_source, nonce,
    encode(cleave.cipher(convert_to(positions::text, 'UTF8'), decode(nonce, 'hex')), 'hex'))
  FROM cleave.sign('seal ' || positions::text) nonce);
