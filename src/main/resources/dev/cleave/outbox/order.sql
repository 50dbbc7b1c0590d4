-- When a key moves, the messages that it has sent stay behind, and its next ones must not overtake them. So each node
-- has a generation, a logical clock that a move raises on the target beyond the source's. A message waits for those of
-- its queue that have an older generation, on any node.

CREATE OR REPLACE FUNCTION cleave.generation() RETURNS bigint RETURN pg_sequence_last_value('cleave.generation');

CREATE OR REPLACE FUNCTION cleave.is_cleared() RETURNS boolean
RETURN (SELECT generation >= cleave.generation() FROM cleave.cleared);

-- On a source whose moving keys can send no more. NULL if nothing that they sent can still be waiting.
CREATE OR REPLACE FUNCTION cleave.generation_to_follow() RETURNS bigint
RETURN CASE WHEN EXISTS (SELECT FROM cleave.message) OR NOT cleave.is_cleared() THEN cleave.generation() END;

CREATE OR REPLACE PROCEDURE cleave.follow_generation(source bigint)
BEGIN ATOMIC
  UPDATE cleave.cleared SET generation = generation;
  SELECT setval('cleave.generation', greatest(cleave.generation(), source) + 1);
END;

-- For a node that has reached a generation: the oldest of each of a role's queues here, and under NULL the oldest of all.
-- This node catches up with it, or its new messages could keep the other's waiting for ever.
CREATE OR REPLACE FUNCTION cleave.older_messages(reached bigint, asker regrole, queues bytea[])
RETURNS TABLE (queue text, generation bigint) LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
  IF cleave.generation() < reached THEN
    PERFORM FROM cleave.cleared FOR UPDATE;
    UPDATE cleave.cleared c SET generation = greatest(c.generation, reached) WHERE cleave.is_cleared();
    PERFORM setval('cleave.generation', greatest(cleave.generation(), reached));
  END IF;
  RETURN QUERY
  SELECT * FROM (
    SELECT encode(asked, 'hex'), (SELECT min(m.generation) FROM cleave.message m WHERE (m.queue, m.role) = (asked, asker))
    FROM unnest(queues) asked
    UNION ALL
    SELECT NULL, min((SELECT min(m.generation) FROM cleave.message m WHERE m.role = sender)) FROM cleave.senders() sender
  ) oldest (queue, generation)
  WHERE oldest.generation < reached;
END $$;
