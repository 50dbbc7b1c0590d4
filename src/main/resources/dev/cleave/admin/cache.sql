-- Only routers cache, so only home keeps the list. They read it with the map.

CREATE OR REPLACE PROCEDURE cleave.cache_table(table_name regclass, max_staleness interval DEFAULT '1s')
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.begin_declaration('cache_table');
  CALL cleave.require_argument(max_staleness BETWEEN '1 ms' AND '1 day', 'max_staleness must be from 1 ms to 1 day',
    'It is how long a write through another router may go unseen, as in max_staleness => ''1s''.');
  IF table_name::text NOT IN (SELECT t.table_name FROM cleave.tables t) THEN
    PERFORM cleave.refuse(format('%s cannot be cached', table_name),
      'Name a table of cleave.tables. Its partitions follow it, and so does a view whose tables are all cached.');
  END IF;
  CALL cleave.require_declarable(table_name);
  INSERT INTO cleave.cached_table VALUES (table_name, max_staleness)
  ON CONFLICT (relation) DO UPDATE SET max_staleness = excluded.max_staleness;
END $$;

CREATE OR REPLACE PROCEDURE cleave.uncache_table(table_name regclass)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  CALL cleave.begin_declaration('uncache_table');
  DELETE FROM cleave.cached_table WHERE relation = table_name;
  IF NOT FOUND THEN
    PERFORM cleave.fail('object_not_in_prerequisite_state', format('table %s is not cached', table_name), 'See cleave.tables.');
  END IF;
END $$;
