-- Which objects make up the schema. The files of steps are appended to these common table expressions.

-- What stays on its own node, with all that cannot exist without it. A dump leaves out all of Cleave's, and none of a user's.
left_out(class, id) AS (
  SELECT tableoid, oid FROM pg_namespace WHERE nspname ~ '^(cleave(_notify|_deputy)?|pg_(toast_)?temp_[0-9]+)$'
  UNION
  SELECT tableoid, oid FROM target, pg_namespace WHERE is_dump AND nspname ~ '^cleave_(counter|index|private)$'
  UNION
  SELECT tableoid, oid FROM target, pg_class WHERE NOT is_dump AND relkind = 'm'
  UNION
  SELECT next.* FROM left_out l, LATERAL (
    SELECT classid, objid FROM target, pg_depend WHERE refclassid = l.class AND refobjid = l.id
      AND (NOT is_dump OR deptype <> 'n' OR l.class = 'pg_namespace'::regclass
        OR classid = 'pg_trigger'::regclass AND (SELECT tgfoid FROM pg_trigger WHERE oid = objid) = l.id)
    UNION ALL
    SELECT refclassid, refobjid FROM pg_depend WHERE classid = l.class AND objid = l.id AND deptype = 'i') next
),

-- What PostgreSQL or an extension makes by itself.
provided(class, id) AS (
  SELECT classid, objid FROM pg_depend WHERE deptype = 'e'
  UNION
  SELECT tableoid, oid FROM pg_class WHERE relkind = 't'
  UNION
  SELECT classid, objid FROM provided p JOIN pg_depend ON refclassid = p.class AND refobjid = p.id
  WHERE deptype IN ('a', 'i')
),

-- Everything that a user made, of whatever kind: an object for which no step is written is refused.
-- OIDs below 16384 are initdb's, of which only schema public is the user's to change.
made(class, id) AS (
  SELECT * FROM (
    SELECT classid, objid FROM pg_depend
    WHERE classid::regclass::text !~ '^pg_(publication|subscription|largeobject|auth_members)'
    UNION SELECT tableoid, oid FROM pg_namespace
    UNION SELECT tableoid, oid FROM pg_class
    UNION SELECT tableoid, oid FROM pg_proc
    UNION SELECT tableoid, oid FROM pg_type
    UNION SELECT tableoid, oid FROM pg_cast
    UNION SELECT tableoid, oid FROM pg_collation
    UNION SELECT tableoid, oid FROM pg_conversion
    UNION SELECT tableoid, oid FROM pg_operator
    UNION SELECT tableoid, oid FROM pg_opfamily
    UNION SELECT tableoid, oid FROM pg_ts_config
    UNION SELECT tableoid, oid FROM pg_ts_dict
    UNION SELECT tableoid, oid FROM pg_extension
    UNION SELECT tableoid, oid FROM pg_default_acl
    UNION SELECT tableoid, oid FROM pg_am
    UNION SELECT tableoid, oid FROM pg_language
    UNION SELECT tableoid, oid FROM pg_transform
    UNION SELECT tableoid, oid FROM pg_foreign_data_wrapper) every(class, id)
  WHERE id >= 16384
  UNION SELECT tableoid, oid FROM pg_namespace WHERE nspname = 'public'
  EXCEPT SELECT * FROM left_out
  EXCEPT SELECT * FROM provided
  -- These come with their column or their parent, under names that depend on the server's version.
  EXCEPT SELECT tableoid, oid FROM pg_constraint
  WHERE contype = 'n' AND convalidated OR contype = 'f' AND conparentid <> 0
  EXCEPT SELECT tableoid, oid FROM pg_trigger WHERE tgisinternal
),

-- A part, such as an array type or the index of a key, is made by the statement that makes its whole.
object AS MATERIALIZED (
  SELECT class, id, named.type AS kind, named.identity AS name,
    EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = id AND objsubid = 0 AND deptype = 'i') AS is_part
  FROM made, pg_identify_object(class, id, 0) named
),

-- How ALTER and COMMENT refer to each object.
reference AS (
  SELECT class, id, is_part, CASE
      WHEN class = 'pg_proc'::regclass THEN 'ROUTINE ' || name
      WHEN kind = 'statistics object' THEN 'STATISTICS ' || name
      WHEN kind = 'table constraint' THEN 'CONSTRAINT ' || name
      WHEN kind = 'domain constraint' THEN
        (SELECT format('CONSTRAINT %I ON DOMAIN %s', conname, contypid::regtype) FROM pg_constraint WHERE oid = id)
      ELSE upper(kind COLLATE "C") || ' ' || name
    END AS sql
  FROM object
),

relation AS (
  SELECT c.*, class, id, name, is_part,
    (SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ' ORDER BY prefix, place)
     FROM (VALUES ('', c.reloptions), ('toast.', (SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid)))
       list(prefix, options), pg_options_to_table(options)
         WITH ORDINALITY item(option_name, option_value, place)) AS options
  FROM object JOIN pg_class c ON class = c.tableoid AND id = c.oid
),

-- The columns of tables, views and composite types. A dropped one is made and dropped again, so that the numbers
-- of the others, which clients see in row descriptions, are the same on every node. A dump has no need of that.
attribute AS NOT MATERIALIZED (
  SELECT a.*,
    CASE WHEN attisdropped THEN 'integer' ELSE format_type(atttypid, atttypmod) END AS type,
    (SELECT ' COLLATE ' || attcollation::regcollation
     FROM pg_type WHERE oid = atttypid AND typcollation <> attcollation)
      AS collate_clause,
    -- Newer minor releases stamp each column with pg_attver, whose value is the server's own.
    (SELECT string_agg(format('%I = %L', option_name, option_value), ', ') FROM pg_options_to_table(attoptions)
     WHERE option_name <> 'pg_attver') AS column_options
  FROM target, pg_attribute a WHERE attnum > 0 AND NOT (is_dump AND attisdropped)
)
