-- On home: an entry may lie on any node. So the columns of a table in a list keyspace enter a global index only by leave.

CREATE OR REPLACE FUNCTION cleave.root_of(member regclass) RETURNS regclass STABLE
RETURN coalesce(pg_partition_root(member), member);

-- Only a root's leave counts. Each native partition is given a copy, which it keeps when it is detached.
CREATE OR REPLACE PROCEDURE cleave.follow_zoneless_columns() LANGUAGE plpgsql AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM cleave.zoneless_column) THEN
    RETURN;
  END IF;
  WITH due AS (
    SELECT member, own.attnum
    FROM cleave.zoneless_column JOIN pg_attribute root ON (attrelid, attnum) = (relation, number) AND NOT attisdropped
    JOIN (SELECT oid::regclass, cleave.root_of(oid) FROM pg_class WHERE relkind IN ('r', 'p')) family (member, relation) USING (relation)
    JOIN pg_attribute own ON (own.attrelid, own.attname) = (member, root.attname)),
  lapsed AS (DELETE FROM cleave.zoneless_column WHERE (relation, number) NOT IN (TABLE due))
  INSERT INTO cleave.zoneless_column TABLE due EXCEPT TABLE cleave.zoneless_column ON CONFLICT DO NOTHING;
END $$;

-- Those of these columns, and of all that the table's own index refers to, that have no leave.
CREATE OR REPLACE FUNCTION cleave.zone_bound_columns(member regclass, names name[], local_index oid) RETURNS name[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
  i cleave.global_index;
BEGIN
  i.relation := member;
  i.local_index := local_index;
  RETURN ARRAY(
    SELECT attname FROM pg_attribute
    WHERE attrelid = cleave.root_of(member) AND attname = ANY (names || ARRAY(SELECT attname FROM cleave.index_inputs(i)))
      AND attnum NOT IN (SELECT number FROM cleave.zoneless_column WHERE relation = attrelid)
    ORDER BY attnum);
END $$;

CREATE OR REPLACE FUNCTION cleave.zone_problem(index name, member regclass, names name[]) RETURNS text STABLE
RETURN format('global index %I would keep values of (%s) of table %s outside their rows'' zones',
  index, cleave.quote_names(names), member);

CREATE OR REPLACE FUNCTION cleave.allowing_call(member regclass, names name[]) RETURNS text STABLE
RETURN format('CALL cleave.allow_outside_zone(%L, %L)', cleave.root_of(member), cleave.quote_names(names));

CREATE OR REPLACE VIEW cleave.zone_obstacle AS
WITH listed AS MATERIALIZED (
  SELECT relation, spread FROM cleave.distribution d JOIN cleave.keyspace k ON k.name = d.keyspace JOIN cleave.share USING (keyspace)
  WHERE k.scheme = 'list'),
needed AS MATERIALIZED (
  SELECT relation, name, cleave.zone_bound_columns(relation, '{}', local_index) AS names,
    'add the shard key to the index, or call cleave.waive_unique' AS otherwise
  FROM listed JOIN cleave.keyless_index USING (relation)
  WHERE spread AND cleave.index_obstacle(local_index) IS NULL AND NOT cleave.is_waived(local_index)
  UNION ALL
  SELECT relation, name, cleave.zone_bound_columns(relation, names, NULL), 'do without the global index'
  FROM listed JOIN cleave.live_declaration USING (relation))
SELECT cleave.zone_problem(name, relation, names) AS problem,
  format('If they may leave, run %s. If not, %s.', cleave.allowing_call(relation, names), otherwise) AS remedy
FROM needed WHERE names <> '{}';
