-- Queries along a foreign key, whose two tables may have different owners.

-- FROM items that the parent's owner may read, and that together have these columns of the chosen children "c".
CREATE OR REPLACE FUNCTION cleave.children_sources(
  child regclass, parent regclass, fields name[], chosen text, whole boolean, argument anyelement, positions cleave.intervals)
RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  names CONSTANT name[] := ARRAY(SELECT DISTINCT unnest(fields));
  children CONSTANT text := format('(SELECT %s FROM %s c WHERE %s) c', cleave.quote_names(names), cleave.door_source(child), chosen);
  batches text;
BEGIN
  IF cleave.table_owner(child) = cleave.table_owner(parent) THEN
    RETURN NEXT children;
    RETURN;
  END IF;
  batches := format($sql$
    SELECT '(VALUES (' || string_agg(constants, '), (') || %L
    FROM (SELECT concat_ws(', ', %s), row_number() OVER () / 1000 FROM %s) r (constants, batch) GROUP BY batch$sql$,
    format(')) c (%s)', cleave.quote_names(names)),
    (SELECT string_agg(format('cleave.constant(c.%I)', name), ', ') FROM unnest(names) name), children);
  IF whole THEN
    RETURN QUERY SELECT * FROM cleave.read_as_owner(child, batches, 'source text', positions) r (source text);
  ELSE
    RETURN QUERY SELECT * FROM cleave.run_as(cleave.table_owner(child), batches, 'source text', argument, positions) r (source text);
  END IF;
END $$;

-- Counts the chosen children "c" that lack a parent "p" of one kind, and have one of another. Either may be NULL, and
-- can use only the given fields of the child. "whole" is for a check of the table, which no write to it has set off.
CREATE OR REPLACE FUNCTION cleave.count_children(child regclass, parent regclass, fields name[], chosen text, lacked text, had text,
  whole boolean, argument anyelement DEFAULT NULL::text, positions cleave.intervals DEFAULT NULL, OUT counted bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET datestyle = 'ISO' SET intervalstyle = 'postgres'
SET lc_monetary = 'C' AS $$
DECLARE
  parents CONSTANT text := format('EXISTS (SELECT FROM %s p WHERE ', cleave.door_source(parent));
  query text;
BEGIN
  counted := 0;
  FOR query IN
    SELECT format('SELECT count(*) FROM %s WHERE %s', source, concat_ws(' AND ', 'NOT ' || parents || lacked || ')', parents || had || ')'))
    FROM cleave.children_sources(child, parent, fields, chosen, whole, argument, positions) source
  LOOP
    counted := counted + CASE WHEN whole THEN (SELECT * FROM cleave.read_as_owner(parent, query, 'n bigint', positions) r (n bigint))
      ELSE (SELECT * FROM cleave.run_as(cleave.table_owner(parent), query, 'n bigint', argument, positions) r (n bigint)) END;
  END LOOP;
END $$;
