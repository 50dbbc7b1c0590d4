-- cleave.outbox, and what administrators do about the messages in it.

-- What a role may see of this node's messages, as a packed list. Those in trouble come first, as the list is cut short.
CREATE OR REPLACE FUNCTION cleave.messages_for(viewer name) RETURNS text STABLE
BEGIN ATOMIC
  WITH visible AS (
    SELECT sender, pg_has_role(viewer, sender, 'USAGE') AS is_own FROM cleave.senders() sender
    WHERE pg_has_role(viewer, 'cleave_admin', 'USAGE') OR pg_has_role(viewer, sender, 'USAGE')),
  listed AS (
    SELECT json_build_object('id', concat(cleave.this_node(), ':', id), 'node', cleave.this_node(),
      'state', CASE WHEN due_at = 'infinity' THEN 'failed' WHEN error IS NOT NULL THEN 'retrying' ELSE 'waiting' END,
      'role', pg_get_userbyid(role), 'keyspace', (errand).keyspace,
      'key', CASE WHEN cardinality((errand).key) = 1 THEN (errand).key[1] ELSE (errand).key::text END,
      'function', format('%I.%I', (errand).schema, (errand).function),
      'payload', CASE WHEN is_own THEN payload::text END, 'sent_at', sent_at, 'attempts', attempts,
      'next_attempt_at', CASE WHEN isfinite(due_at) THEN due_at END,
      'error', CASE WHEN is_own THEN error ELSE left(error, 5) END,
      'compensates', CASE WHEN is_own THEN compensates ELSE split_part(compensates, ': ', 1) END) AS entry, place
    FROM (
      SELECT m.*, is_own, row_number() OVER (ORDER BY error IS NULL, generation, number) AS place
      FROM cleave.message m JOIN visible ON role = sender ORDER BY place LIMIT 10000) first),
  shown AS (
    SELECT entry, place FROM (SELECT *, sum(octet_length(entry::text)) OVER (ORDER BY place) AS bytes FROM listed) sized
    WHERE bytes < 16 * 1024 * 1024)
  SELECT cleave.pack(to_json(ARRAY(SELECT entry FROM shown ORDER BY place) || ARRAY(
    SELECT json_build_object('node', cleave.this_node(), 'state', 'unlisted', 'error', more || ' more messages')
    FROM (SELECT count(*) - (SELECT count(*) FROM shown) FROM cleave.message JOIN visible ON role = sender) rest (more)
    WHERE more > 0))::text);
END;

CREATE OR REPLACE VIEW cleave.outbox AS
SELECT id, node, state, role, keyspace, key, function, payload::jsonb, sent_at, attempts, next_attempt_at, error, compensates
FROM jsonb_to_recordset(cleave.gathered('outbox')) m (
  id text, node text, state text, role name, keyspace text, key text, function text, payload text, sent_at timestamptz,
  attempts int, next_attempt_at timestamptz, error text, compensates text);

CREATE OR REPLACE FUNCTION cleave.request_for_message(routine text, id text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  CALL cleave.require_router(routine);
  CALL cleave.require_argument(id ~ '^[^:]+:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$',
    format('%s is not the id of a message', quote_nullable(left(id, 120))), 'See cleave.outbox.');
  CALL cleave.require_node(split_part(id, ':', 1));
  CALL cleave.request(jsonb_build_object('kind', 'message', 'node', split_part(id, ':', 1), 'id', split_part(id, ':', 2),
    'again', routine = 'retry_message'));
END $$;

CREATE OR REPLACE FUNCTION cleave.retry_message(id text) RETURNS void SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN cleave.request_for_message('retry_message', id);

CREATE OR REPLACE FUNCTION cleave.drop_message(id text) RETURNS void SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN cleave.request_for_message('drop_message', id);

-- On the message's node.
CREATE OR REPLACE PROCEDURE cleave.settle_message(chosen uuid, again boolean)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF again THEN
    UPDATE cleave.message SET attempts = 0, setbacks = setbacks + 1, due_at = '-infinity', error = NULL
    WHERE id = chosen AND error IS NOT NULL;
  ELSE
    DELETE FROM cleave.message WHERE id = chosen AND error IS NOT NULL;
  END IF;
  IF NOT FOUND THEN
    PERFORM cleave.fail('undefined_object', format('message %s:%s has not failed, or is gone', cleave.this_node(), chosen),
      'See cleave.outbox.');
  END IF;
END $$;

-- On a node that is to be drained or removed. Its caller takes lock_not_available as a reason to wait.
CREATE OR REPLACE PROCEDURE cleave.require_empty_outbox() LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM cleave.message WHERE error IS NOT NULL AND due_at = 'infinity') THEN
    PERFORM cleave.fail('object_in_use', format('node "%s" holds a message that has failed', cleave.this_node()),
      'See cleave.outbox, and call cleave.retry_message or cleave.drop_message.');
  ELSIF EXISTS (SELECT FROM cleave.message) THEN
    PERFORM cleave.fail('lock_not_available', format('waiting for the messages on node "%s" to be delivered', cleave.this_node()),
      'See cleave.outbox.');
  END IF;
END $$;

-- A transaction that once read on a removed node may yet send there. A constraint stops it, however old its snapshot.
CREATE OR REPLACE PROCEDURE cleave.close_outbox() LANGUAGE plpgsql AS $$
BEGIN
  CALL cleave.require_empty_outbox();
  LOCK cleave.message;
  CALL cleave.require_empty_outbox();
  ALTER TABLE cleave.message ADD CONSTRAINT "the node has been removed" CHECK (false);
END $$;
