-- What becomes of counters as nodes join, are drained and leave.

CREATE OR REPLACE FUNCTION cleave.counter_facts() RETURNS text STABLE
RETURN cleave.pack(to_jsonb(ARRAY(SELECT c FROM cleave.split_counter c))::text);

CREATE OR REPLACE PROCEDURE cleave.adopt_counters(packed text)
BEGIN ATOMIC
  INSERT INTO cleave.split_counter SELECT * FROM jsonb_populate_recordset(NULL::cleave.split_counter, cleave.unpack(packed)::jsonb);
END;

CREATE OR REPLACE FUNCTION cleave.note_counting_nodes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO cleave.counting_node
  SELECT name FROM cleave.node
  WHERE name <> 'home' AND name NOT IN (SELECT name FROM cleave.counting_node) AND name IN (SELECT node FROM placed)
  ON CONFLICT DO NOTHING;
  RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER counting AFTER INSERT ON cleave.partition
REFERENCING NEW TABLE placed FOR EACH STATEMENT EXECUTE FUNCTION cleave.note_counting_nodes();
ALTER TABLE cleave.partition ENABLE ALWAYS TRIGGER counting;

-- On home: the nodes that should hand over their ways.
CREATE OR REPLACE VIEW cleave.idle_counting_node AS
SELECT name FROM cleave.counting_node
WHERE NOT EXISTS (SELECT FROM cleave.partition WHERE node = name)
  AND NOT EXISTS (SELECT FROM cleave.open_move WHERE target = name AND state <> 'cleaning');

-- The lock waits for the adds that are open, and later ones are refused by cleave.require_counting.
CREATE OR REPLACE FUNCTION cleave.give_up_ways(OUT packed text) LANGUAGE plpgsql AS $$
BEGIN
  LOCK cleave.counter_way IN EXCLUSIVE MODE;
  WITH gone AS (DELETE FROM cleave.counter_way RETURNING *)
  SELECT cleave.pack(coalesce(jsonb_object_agg(counter, amount), '{}')::text) INTO packed
  FROM (SELECT counter, sum(amount) AS amount FROM gone GROUP BY counter) sums;
END $$;

CREATE OR REPLACE PROCEDURE cleave.take_over_ways(node text, packed text)
BEGIN ATOMIC
  INSERT INTO cleave.counter_way (counter, amount)
  SELECT id, value::numeric FROM jsonb_each_text(cleave.unpack(packed)::jsonb) JOIN cleave.split_counter ON id = key::int;
  DELETE FROM cleave.counting_node WHERE name = node;
END;

-- For a node that is removed while it is down.
CREATE OR REPLACE PROCEDURE cleave.require_no_ways(node text) LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM cleave.counting_node WHERE name = node;
  IF FOUND AND EXISTS (SELECT FROM cleave.split_counter) THEN
    PERFORM cleave.fail('object_in_use', format('node "%s" does not answer, and may hold parts of counters', node),
      format('Start it. To give those parts up, a superuser can run DELETE FROM cleave.counting_node WHERE name = %L.', node));
  END IF;
END $$;
