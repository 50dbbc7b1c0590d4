-- cleave.advise: how well each candidate would serve as the key of a table whose rows are all on home.

-- For the router, which answers with a list of dev.cleave.plan.advice.Workload.Use.
CREATE OR REPLACE FUNCTION cleave.frequent_statements() RETURNS text STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN cleave.pack(to_json(ARRAY(
  SELECT json_build_object('query', query, 'calls', calls) FROM cleave.statement WHERE calls > 0
  ORDER BY calls DESC, digest LIMIT 1000))::text);

-- What the schema says for a key, from 0 to 1. It stands in for the statements while none are recorded.
CREATE OR REPLACE FUNCTION cleave.key_promise(relation regclass, key name[]) RETURNS numeric STABLE
RETURN coalesce(greatest(
  (SELECT max(CASE WHEN indisprimary AND indnkeyatts > cardinality(key) THEN 1 WHEN indisprimary THEN 0.8 ELSE 0.6 END)
   FROM pg_index WHERE indrelid = relation AND (cleave.column_names(relation, indkey::int2[]))[:cardinality(key)] = key),
  (SELECT max(CASE WHEN required THEN 0.9 ELSE 0.5 END) FROM cleave.foreign_key WHERE child = relation AND child_columns = key)), 0.3);

-- The 32 most promising of the single columns and the primary key.
CREATE OR REPLACE FUNCTION cleave.candidate_keys(relation regclass) RETURNS jsonb STABLE
RETURN to_jsonb(ARRAY(
  SELECT to_jsonb(key)
  FROM (
    SELECT ARRAY[attname], attnum FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT cleave.column_names(relation, conkey), 0 FROM pg_constraint
    WHERE conrelid = relation AND contype = 'p' AND cardinality(conkey) > 1) candidate (key, place)
  WHERE NOT EXISTS (SELECT FROM cleave.key_obstacles(relation, key))
  ORDER BY cleave.key_promise(relation, key) DESC, place LIMIT 32));

-- Whether the default of a column only rises, whatever the order of the rows.
CREATE OR REPLACE FUNCTION cleave.rises_by_default(relation regclass, name name) RETURNS boolean STABLE
RETURN EXISTS (
  SELECT FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  WHERE attrelid = relation AND attname = name AND (attidentity <> ''
    OR pg_get_expr(adbin, adrelid) ~ '^(nextval\(|now\(|\w+_timestamp\(|uuidv7\(|CURRENT_(DATE|TIMESTAMP)|LOCALTIMESTAMP)'));

-- What the recorded statements of a table would make of a key. The shares are of their calls, and NULL if there are none.
-- A range is better if a quarter of the statements other than inserts need its order, and needs a salt if most insert.
CREATE OR REPLACE FUNCTION cleave.key_workload(relation regclass, key name[], uses jsonb)
RETURNS TABLE (hashed numeric, ordered numeric, wants_order boolean, mostly_inserts boolean) STABLE
BEGIN ATOMIC
  SELECT hashed / total, ordered / total, ordered > hashed AND ordered - hashed >= (total - inserted) / 4, inserted >= total / 2
  FROM (
    SELECT sum(calls), coalesce(sum(calls) FILTER (WHERE inserts OR hashed @> key), 0),
      coalesce(sum(calls) FILTER (WHERE inserts OR hashed @> key OR cardinality(key) = 1 AND ordered @> key), 0),
      coalesce(sum(calls) FILTER (WHERE inserts), 0)
    FROM jsonb_to_recordset(uses) u ("table" bigint, calls bigint, inserts boolean, hashed name[], ordered name[])
    WHERE "table" = relation::oid::bigint) sums (total, hashed, ordered, inserted);
END;

CREATE OR REPLACE FUNCTION cleave.key_scores(relation regclass, keys jsonb, figures jsonb, uses jsonb)
RETURNS TABLE (key name[], types regtype[], distinct_values bigint, largest_key text, largest_share numeric, largest_size bigint,
  rising boolean, one_node_share numeric, score numeric, scheme text, salted boolean, flaw text, promise numeric) STABLE
BEGIN ATOMIC
  SELECT key, types, coalesce(round(distinct_values), 0), cleave.key_shown(types, decode(largest_key, 'hex'), false),
    round(row_share, 3), (size_share * (SELECT sum(pg_total_relation_size(member)) FROM cleave.family(relation) member))::bigint,
    rising, round(CASE WHEN wants_order AND NOT salted THEN ordered ELSE hashed END, 3),
    round(coalesce(nearness, promise) * coalesce((1 - row_share) * least(1, sqrt(distinct_values / nullif(least(rows, 100), 0))), 1), 3),
    CASE WHEN wants_order THEN 'range' ELSE 'hash' END, salted,
    CASE WHEN nearness < 0.5 THEN format('only %s%% of the statements would stay on one node', round(100 * nearness))
      WHEN distinct_values < 9.5 THEN format('it has too few values: %s', round(distinct_values))
      WHEN row_share > 0.5 THEN format('one value has %s%% of the rows', round(100 * row_share)) END,
    promise
  FROM jsonb_array_elements(keys) WITH ORDINALITY candidate (names, number)
  LEFT JOIN jsonb_to_recordset(figures) f (number bigint, rows numeric, distinct_values numeric, largest_key text,
    row_share numeric, size_share numeric, correlation numeric) USING (number),
  LATERAL (
    SELECT array_agg(attname ORDER BY n), array_agg(cleave.widened(atttypid) ORDER BY n)
    FROM jsonb_array_elements_text(names) WITH ORDINALITY part (name, n) JOIN pg_attribute ON attrelid = relation AND attname = name)
    columns (key, types),
  cleave.key_promise(relation, key) promise, cleave.key_workload(relation, key, uses),
  LATERAL (SELECT coalesce(correlation >= 0.9, false) OR cleave.rises_by_default(relation, key[1]),
    CASE WHEN wants_order THEN ordered ELSE hashed END) traits (rising, nearness),
  LATERAL (SELECT coalesce(wants_order AND rising AND mostly_inserts, false)) salt (salted);
END;

CREATE OR REPLACE FUNCTION cleave.sharding_calls(relation regclass, key name[], types regtype[], scheme text, salted boolean)
RETURNS text STABLE
RETURN (
  SELECT CASE scheme WHEN 'hash' THEN format('CALL cleave.%s(%L, %L);', routine, relation, cleave.quote_names(key))
    ELSE format($$CALL cleave.create_keyspace(%L, %L, 'range'%s); CALL cleave.%s(%L, %L, %1$L);$$,
      cleave.free_keyspace_name('by_' || key[1]), array_to_string(types, ', '),
      CASE WHEN salted THEN ', salt => ' || (SELECT least(greatest(count(*), 4), 64) FROM cleave.node) END,
      routine, relation, cleave.quote_names(key)) END
  FROM (SELECT CASE WHEN relation IN (SELECT d.relation FROM cleave.distribution d) THEN 'reshard_table' ELSE 'shard_table' END)
    call (routine));

CREATE OR REPLACE PROCEDURE cleave.require_advisable(relation regclass, key name[]) LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM cleave.distribution d JOIN cleave.share USING (keyspace) WHERE d.relation = require_advisable.relation AND spread) THEN
    PERFORM cleave.refuse(format('cannot advise on table %s, whose rows are spread already', relation),
      'See cleave.partitions, cleave.hot_keys and cleave.statements for how its key is doing.');
  END IF;
  PERFORM cleave.fail('invalid_parameter_value', problem, 'See cleave.check_table.') FROM cleave.key_obstacles(relation, key);
END $$;

CREATE OR REPLACE FUNCTION cleave.rank_keys(relation regclass, given text)
RETURNS TABLE (key text, distinct_values bigint, largest_key text, largest_share numeric, largest_size bigint, rising boolean,
  one_node_share numeric, score numeric, recommended boolean, scheme text, advice text, sql text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
  uses CONSTANT jsonb := cleave.gathered('advise');
  names name[];
  keys jsonb;
BEGIN
  CALL cleave.require_declarable(relation);
  CALL cleave.require_argument(given IS DISTINCT FROM '', 'the key must not be empty', 'Name a column, or several with commas.');
  names := CASE WHEN given IS NOT NULL THEN cleave.key_columns(relation, given) END;
  CALL cleave.require_advisable(relation, names);
  keys := CASE WHEN given IS NULL THEN cleave.candidate_keys(relation) ELSE jsonb_build_array(names) END;
  IF keys = '[]' THEN
    recommended := false;
    advice := 'This table should not be sharded: none of its columns can be a key.';
    RETURN NEXT;
    RETURN;
  END IF;
  RETURN QUERY
  SELECT cleave.quote_names(key) COLLATE "default", distinct_values, largest_key, largest_share, largest_size, rising, one_node_share, score,
    place = 1 AND flaw IS NULL, scheme,
    CASE WHEN flaw IS NULL AND place = 1 THEN concat_ws(' ',
        CASE WHEN one_node_share IS NULL THEN 'No statement on this table has been recorded, so only the schema and the rows speak.' END,
        CASE WHEN largest_share >= 0.1 THEN 'The largest key cannot be divided, and may need to be isolated.' END,
        format('Shard by %s, under a %s%s:', cleave.quote_names(key), CASE WHEN salted THEN 'salted ' END, scheme), calls)
      WHEN flaw IS NULL THEN 'This key would do, but another scores higher.'
      WHEN given IS NULL AND place = 1 THEN format('This workload should not be sharded. Even with the best key, %s.', flaw)
      ELSE format('The table should not be sharded by this key: %s.', flaw) END,
    CASE WHEN flaw IS NULL THEN calls END
  FROM (
    SELECT *, row_number() OVER (ORDER BY flaw IS NOT NULL, round(score, 2) DESC, promise DESC, score DESC, key) AS place
    FROM cleave.key_scores(relation, keys, cleave.column_figures(relation, keys), uses)) ranked,
    cleave.sharding_calls(relation, key, types, scheme, salted) calls
  ORDER BY place;
END $$;

-- A parameter and a column of one function cannot share a name in PL/pgSQL.
CREATE OR REPLACE FUNCTION cleave.advise(table_name regclass, key text DEFAULT NULL)
RETURNS TABLE (key text, distinct_values bigint, largest_key text, largest_share numeric, largest_size bigint, rising boolean,
  one_node_share numeric, score numeric, recommended boolean, scheme text, advice text, sql text)
BEGIN ATOMIC
  SELECT * FROM cleave.rank_keys(table_name, advise.key);
END;
