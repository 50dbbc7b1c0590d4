-- Steps for foreign servers and their user mappings, which only a dump takes. Their wrappers come with extensions.

SELECT 'TYPES', class, id, concat('CREATE SERVER ', name, ' TYPE ' || quote_literal(srvtype),
  ' VERSION ' || quote_literal(srvversion), format(' FOREIGN DATA WRAPPER %I', fdwname),
  (SELECT ' OPTIONS (' || string_agg(format('%I %L', option_name, option_value), ', ') || ')' FROM pg_options_to_table(srvoptions)))
FROM target, object JOIN pg_foreign_server s ON class = s.tableoid AND id = s.oid JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw
WHERE is_dump

UNION ALL
SELECT 'DEFAULTS', class, id, concat(
  format('CREATE USER MAPPING FOR %s SERVER %I', coalesce(nullif(umuser, 0)::regrole::text, 'PUBLIC'), srvname),
  (SELECT ' OPTIONS (' || string_agg(format('%I %L', option_name, option_value), ', ') || ')' FROM pg_options_to_table(umoptions)))
FROM target, object JOIN pg_user_mappings ON class = 'pg_user_mapping'::regclass AND id = umid
-- Other roles are not shown all options, and are not told so.
WHERE is_dump AND (umoptions IS NOT NULL OR current_setting('is_superuser')::boolean)

UNION ALL
SELECT 'DEFAULTS', class, id, format('ALTER FOREIGN TABLE %s ALTER COLUMN %I OPTIONS (%s)', name, attname,
  (SELECT string_agg(format('%I %L', option_name, option_value), ', ') FROM pg_options_to_table(attfdwoptions)))
FROM target, relation JOIN attribute ON attrelid = id WHERE is_dump AND attfdwoptions IS NOT NULL
