-- A node that has notified cannot prepare. So all nodes of a transaction but one hold their notifications, and the
-- router passes them to that one. Local settings count them, and so follow savepoints as the rows do.

CREATE OR REPLACE FUNCTION cleave.notifications_so_far(what text) RETURNS bigint
LANGUAGE sql RETURN coalesce(nullif(current_setting('cleave.notifications_' || what, true), '')::bigint, 0);

CREATE OR REPLACE FUNCTION cleave_notify.pg_notify(text, text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF octet_length($1) BETWEEN 1 AND 63 AND coalesce(octet_length($2), 0) < 8000
      AND NOT current_setting('transaction_read_only')::boolean THEN
    INSERT INTO cleave.held_notification VALUES (
      pg_current_xact_id(),
      set_config('cleave.notifications_held', (cleave.notifications_so_far('held') + 1)::text, true)::bigint,
      $1, $2);
  ELSE
    -- It raises its own error, or has no commit to be a part of.
    PERFORM pg_catalog.pg_notify($1, $2);
  END IF;
END $$;

-- The stand-in must come before pg_catalog. A path that puts other schemas there too is left as it is.
CREATE OR REPLACE FUNCTION cleave.hold_notifications() RETURNS text
LANGUAGE sql RETURN (
  SELECT set_config('search_path', concat_ws(', ', 'cleave_notify, pg_catalog', nullif(btrim(path), '')), true)
  FROM set_config('cleave.own_search_path', current_setting('search_path'), true) path
  WHERE path !~* ',\s*"?pg_catalog');

CREATE OR REPLACE FUNCTION cleave.stop_holding_notifications() RETURNS text
LANGUAGE sql RETURN set_config('search_path', current_setting('cleave.own_search_path'), true);

-- The next thousand, in a form that passes through any client encoding; NULL when there are none.
CREATE OR REPLACE FUNCTION cleave.take_notifications() RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  first bigint := cleave.notifications_so_far('taken') + 1;
  last bigint := least(first + 999, cleave.notifications_so_far('held'));
  batch json;
BEGIN
  IF first > last THEN
    RETURN NULL;
  END IF;
  WITH taken AS (
    DELETE FROM cleave.held_notification WHERE xid = pg_current_xact_id() AND number BETWEEN first AND last RETURNING *)
  SELECT json_agg(ARRAY[channel, payload] ORDER BY number) INTO batch FROM taken;
  PERFORM set_config('cleave.notifications_taken', last::text, true);
  RETURN encode(convert_to(batch::text, 'UTF8'), 'base64');
END $$;

CREATE OR REPLACE FUNCTION cleave.send_notifications(batch text) RETURNS bigint
LANGUAGE sql RETURN (
  SELECT count(pg_catalog.pg_notify(each ->> 0, each ->> 1))
  FROM json_array_elements(convert_from(decode(batch, 'base64'), 'UTF8')::json) each);

-- The router knows a client's channels. The name is kept, as it names the result's column.
CREATE OR REPLACE FUNCTION cleave.pg_listening_channels(text[]) RETURNS SETOF text
LANGUAGE sql STABLE BEGIN ATOMIC SELECT unnest($1); END;
