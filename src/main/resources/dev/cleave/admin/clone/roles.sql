-- The steps for what lies outside the schema: roles, the database's own properties, and settings. Each row is an
-- object's name and its DDL. The target's administrators keep their attributes, lest Cleave lock itself out.
home AS (SELECT * FROM pg_database WHERE datname = current_database()),
role AS (SELECT *, 'role ' || quote_ident(rolname) AS object FROM pg_authid WHERE rolname !~ '^pg_'),

step(phase, place, object, ddl) AS (
  SELECT 1, 0::bigint, object, format('CREATE ROLE %I', rolname) FROM target, role WHERE rolname <> ALL (target.roles)

  UNION ALL
  SELECT 2, 0, object, concat_ws(' ', format('ALTER ROLE %I', rolname),
    CASE WHEN rolname <> ALL (target.administrators) THEN concat_ws(' ',
      (SELECT string_agg(CASE WHEN held THEN attribute ELSE 'NO' || attribute END, ' ')
       FROM (VALUES ('SUPERUSER', rolsuper), ('INHERIT', rolinherit), ('CREATEROLE', rolcreaterole),
         ('CREATEDB', rolcreatedb),
         ('LOGIN', rolcanlogin), ('REPLICATION', rolreplication), ('BYPASSRLS', rolbypassrls)) list(attribute, held)),
      'CONNECTION LIMIT ' || rolconnlimit,
      'VALID UNTIL ' || quote_literal(coalesce(rolvaliduntil,
        CASE WHEN rolname = ANY (target.roles) THEN timestamptz 'infinity' END)))
    END,
    CASE WHEN rolname <> ALL (target.keeps_password) OR rolname <> ALL (target.roles) THEN
      format('PASSWORD %L', rolpassword) END)
  FROM target, role

  UNION ALL
  -- From version 16 on a membership can be revoked only in the name of its grantor, who must hold ADMIN first.
  SELECT 3, row_number() OVER (ORDER BY grantor <> 10, NOT admin_option, (fields ->> 'oid')::oid), object,
    format('GRANT %s TO %I', roleid::regrole, rolname) || CASE
      WHEN target.version >= 16 AND fields ->> 'set_option' IS NOT NULL
        AND NOT (is_dump AND grantor = 10 AND fields @> jsonb_build_object('set_option', true, 'inherit_option', rolinherit))
      THEN
        format(' WITH ADMIN %s, INHERIT %s, SET %s%s', admin_option::text, fields ->> 'inherit_option',
          fields ->> 'set_option',
          ' GRANTED BY ' || nullif(grantor, 10)::regrole)
      WHEN admin_option THEN ' WITH ADMIN OPTION'
      ELSE ''
    END
  FROM target, pg_auth_members m JOIN role ON role.oid = member, to_jsonb(m) fields

  UNION ALL
  SELECT 4, 0, 'the database', format(
    'ALTER DATABASE %1$s OWNER TO %2$s; ALTER DATABASE %1$s CONNECTION LIMIT %3$s; REVOKE ALL ON DATABASE %1$s FROM PUBLIC, %2$s',
    target.database, datdba::regrole, datconnlimit)
  FROM target, home

  UNION ALL
  SELECT 5, place, lower(subject), concat(
    CASE WHEN grantor <> owner THEN format('SET LOCAL ROLE %s; ', grantor::regrole) END,
    format('GRANT %s ON %s TO %s', privilege, subject, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')),
    CASE WHEN grantable THEN ' WITH GRANT OPTION' END,
    CASE WHEN grantor <> owner THEN '; RESET ROLE' END)
  FROM (
    SELECT 'DATABASE ' || target.database, datdba, coalesce(datacl, acldefault('d', datdba)) FROM target, home
    UNION ALL
    SELECT format('PARAMETER %I', parname), 10, paracl FROM pg_parameter_acl) list(subject, owner, acl),
    aclexplode(CASE WHEN cardinality(acl) > 0 THEN acl END)
      WITH ORDINALITY item(grantor, grantee, privilege, grantable, place)

  UNION ALL
  -- A list of names has to be given name by name: as one string it would be one name.
  SELECT 6, place, 'setting ' || option_name, format('ALTER ROLE %s%s SET %I TO %s',
    coalesce(nullif(setrole, 0)::regrole::text, 'ALL'),
    CASE WHEN setdatabase <> 0 THEN ' IN DATABASE ' || target.database END,
    option_name,
    coalesce(CASE WHEN option_name ~ '^(search_path|temp_tablespaces|(local|session)_preload_libraries)$' THEN
      (SELECT string_agg(quote_literal(coalesce(replace(name[1], '""', '"'), name[2])), ', ' ORDER BY n)
       FROM regexp_matches(option_value, '"((?:[^"]|"")*)"|([^ ,"]+)', 'g') WITH ORDINALITY names(name, n))
    END, quote_literal(option_value)))
  FROM target, home, pg_db_role_setting, pg_options_to_table(setconfig)
    WITH ORDINALITY setting(option_name, option_value, place)
  WHERE setdatabase IN (0, home.oid)

  UNION ALL
  SELECT 7, 0, object, format('COMMENT ON ROLE %I IS %L', rolname, description)
  FROM role JOIN pg_shdescription ON classoid = 'pg_authid'::regclass AND objoid = role.oid

  UNION ALL
  SELECT 7, 0, 'the database',
    format('COMMENT ON DATABASE %s IS %L', target.database, shobj_description(home.oid, 'pg_database'))
  FROM target, home
)
SELECT object, ddl FROM step ORDER BY phase, place, object
