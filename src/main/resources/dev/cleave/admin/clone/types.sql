-- Steps for schemas, extensions, collations, types and text search.

SELECT 'SCHEMAS', class, id, 'CREATE SCHEMA IF NOT EXISTS ' || name FROM object WHERE kind = 'schema'

UNION ALL
-- An extension cannot be given away, so an ordinary role that owns one has to create it.
SELECT 'EXTENSIONS', class, id, concat(
  CASE WHEN as_owner THEN format('SET LOCAL ROLE %s; ', extowner::regrole) END,
  format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %s', extname, extnamespace::regnamespace),
  CASE WHEN extname || ' ' || extversion = ANY (target.extensions) THEN format(' VERSION %L', extversion) END,
  CASE WHEN as_owner THEN '; RESET ROLE' END)
FROM target, object JOIN pg_extension e ON class = e.tableoid AND id = e.oid, LATERAL (
  SELECT target.is_real AND NOT rolsuper AND has_database_privilege(extowner, current_database(), 'CREATE')
    AND EXISTS (SELECT FROM pg_available_extension_versions v WHERE v.name = extname AND trusted)
  FROM pg_roles WHERE oid = extowner) owner(as_owner)

UNION ALL
SELECT 'TYPES', class, id, format('CREATE COLLATION %s (%s)', name, concat_ws(', ',
  'PROVIDER = ' || CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
  'LOCALE = ' || quote_literal(coalesce(fields ->> 'colllocale', fields ->> 'colliculocale')),
  'LC_COLLATE = ' || quote_literal(collcollate),
  'LC_CTYPE = ' || quote_literal(collctype),
  'RULES = ' || quote_literal(fields ->> 'collicurules'),
  'DETERMINISTIC = ' || collisdeterministic))
FROM object JOIN pg_collation c ON class = c.tableoid AND id = c.oid, to_jsonb(c) fields

UNION ALL
SELECT 'TYPES', class, id, CASE typtype
  WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', name,
    (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = id))
  WHEN 'c' THEN (
    SELECT format('CREATE TYPE %s AS (%s)%s', name,
      string_agg(format('%I %s%s', attname, type, collate_clause), ', ' ORDER BY attnum),
      string_agg(format('; ALTER TYPE %s DROP ATTRIBUTE %I', name, attname), '' ORDER BY attnum)
        FILTER (WHERE attisdropped))
    FROM attribute WHERE attrelid = typrelid)
  WHEN 'd' THEN concat(
    format('CREATE DOMAIN %s AS %s', name, format_type(typbasetype, typtypmod)),
    (SELECT ' COLLATE ' || t.typcollation::regcollation FROM pg_type base
     WHERE base.oid = t.typbasetype AND base.typcollation <> t.typcollation),
    ' DEFAULT (' || pg_get_expr(typdefaultbin, 0) || ')',
    (SELECT format(' CONSTRAINT %I', conname) FROM pg_constraint
     WHERE contypid = id AND contype = 'n' AND target.is_real LIMIT 1),
    CASE WHEN typnotnull THEN ' NOT NULL' END)
  WHEN 'r' THEN (
    SELECT format('CREATE TYPE %s AS RANGE (%s)', name, concat_ws(', ',
      'SUBTYPE = ' || rngsubtype::regtype,
      'MULTIRANGE_TYPE_NAME = ' || rngmultitypid::regtype,
      format('SUBTYPE_OPCLASS = %s.%I', opcnamespace::regnamespace, opcname),
      'COLLATION = ' || nullif(rngcollation, 0)::regcollation,
      'CANONICAL = ' || nullif(rngcanonical::oid, 0)::regproc,
      'SUBTYPE_DIFF = ' || nullif(rngsubdiff::oid, 0)::regproc))
    FROM pg_range JOIN pg_opclass ON pg_opclass.oid = rngsubopc WHERE rngtypid = id)
  END
FROM target, object JOIN pg_type t ON class = t.tableoid AND id = t.oid
WHERE NOT is_part AND typtype IN ('e', 'c', 'd', 'r')

UNION ALL
-- PostgreSQL cannot validate a domain that a column holds in an array, so valid checks come before the tables.
SELECT CASE WHEN convalidated THEN 'DOMAIN_CHECKS' ELSE 'CONSTRAINTS' END, class, id,
  format('ALTER DOMAIN %s ADD CONSTRAINT %I %s', contypid::regtype, conname, pg_get_constraintdef(id))
FROM object JOIN pg_constraint c ON class = c.tableoid AND id = c.oid
WHERE contypid <> 0

UNION ALL
SELECT 'TYPES', class, id, format('CREATE TEXT SEARCH DICTIONARY %s (TEMPLATE = %s.%I%s)',
  name, tmplnamespace::regnamespace, tmplname, ', ' || dictinitoption)
FROM object JOIN pg_ts_dict d ON class = d.tableoid AND id = d.oid JOIN pg_ts_template t ON t.oid = dicttemplate

UNION ALL
SELECT 'TYPES', class, id, format('CREATE TEXT SEARCH CONFIGURATION %s (PARSER = %s.%I)%s',
  name, prsnamespace::regnamespace, prsname, (
    SELECT string_agg(format('; ALTER TEXT SEARCH CONFIGURATION %s ADD MAPPING FOR %I WITH %s', name, alias,
      dictionaries),
      '' ORDER BY tokid)
    FROM ts_token_type(cfgparser), LATERAL (
      SELECT string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno)
      FROM pg_ts_config_map WHERE mapcfg = id AND maptokentype = tokid) mapping(dictionaries)
    WHERE dictionaries IS NOT NULL))
FROM object JOIN pg_ts_config c ON class = c.tableoid AND id = c.oid JOIN pg_ts_parser p ON p.oid = cfgparser
