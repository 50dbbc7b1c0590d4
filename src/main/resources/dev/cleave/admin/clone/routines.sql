-- Steps for functions, procedures, aggregates, operators and casts.

-- The checks of domains come before the tables. PostgreSQL would inline their SQL functions, which may read those tables,
-- so until the end such a function has a setting.
SELECT step.phase, class, id, step.ddl
FROM target, (SELECT * FROM object WHERE kind IN ('function', 'procedure') AND NOT is_part OFFSET 0) routine
JOIN pg_proc p ON class = p.tableoid AND id = p.oid, LATERAL (
  SELECT 'ALTER FUNCTION ' || min(refobjid)::regprocedure FROM pg_depend JOIN pg_constraint k ON classid = k.tableoid AND objid = k.oid
  WHERE refclassid = class AND refobjid = id AND contypid <> 0 AND proconfig IS NULL AND is_real) shield(altering), LATERAL (VALUES
  (CASE WHEN EXISTS (
      SELECT FROM pg_depend LEFT JOIN pg_type t ON refclassid = t.tableoid AND refobjid = t.oid
      WHERE classid = class AND objid = id AND (refclassid = 'pg_class'::regclass OR typrelid <> 0))
    THEN 'ROUTINES' ELSE 'PLAIN_ROUTINES' END, concat(pg_get_functiondef(id), '; ' || altering || ' SET jit = off')),
  ('STATES', altering || ' RESET jit')) step(phase, ddl)
WHERE step.ddl IS NOT NULL

UNION ALL
SELECT 'ROUTINES', class, id, format('CREATE AGGREGATE %s.%I(%s) (%s)',
  pronamespace::regnamespace, proname, coalesce(nullif(pg_get_function_arguments(id), ''), '*'), concat_ws(', ',
    'SFUNC = ' || aggtransfn,
    'STYPE = ' || aggtranstype::regtype,
    'SSPACE = ' || nullif(aggtransspace, 0),
    'INITCOND = ' || quote_literal(agginitval),
    'FINALFUNC = ' || nullif(aggfinalfn::oid, 0)::regproc,
    CASE WHEN aggfinalextra THEN 'FINALFUNC_EXTRA' END,
    'FINALFUNC_MODIFY = ' || (modify ->> aggfinalmodify::text),
    'COMBINEFUNC = ' || nullif(aggcombinefn::oid, 0)::regproc,
    'SERIALFUNC = ' || nullif(aggserialfn::oid, 0)::regproc,
    'DESERIALFUNC = ' || nullif(aggdeserialfn::oid, 0)::regproc,
    'MSFUNC = ' || nullif(aggmtransfn::oid, 0)::regproc,
    'MINVFUNC = ' || nullif(aggminvtransfn::oid, 0)::regproc,
    'MSTYPE = ' || nullif(aggmtranstype, 0)::regtype,
    'MSSPACE = ' || nullif(aggmtransspace, 0),
    'MINITCOND = ' || quote_literal(aggminitval),
    'MFINALFUNC = ' || nullif(aggmfinalfn::oid, 0)::regproc,
    CASE WHEN aggmfinalextra THEN 'MFINALFUNC_EXTRA' END,
    'MFINALFUNC_MODIFY = ' || (modify ->> aggmfinalmodify::text),
    (SELECT format('SORTOP = OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
     FROM pg_operator WHERE oid = aggsortop),
    CASE WHEN aggkind = 'h' THEN 'HYPOTHETICAL' END,
    'PARALLEL = ' || CASE proparallel WHEN 's' THEN 'SAFE' WHEN 'r' THEN 'RESTRICTED' ELSE 'UNSAFE' END))
FROM object JOIN pg_proc p ON class = p.tableoid AND id = p.oid JOIN pg_aggregate ON aggfnoid = id,
  jsonb_build_object('r', 'READ_ONLY', 's', 'SHAREABLE', 'w', 'READ_WRITE') modify

UNION ALL
-- An operator without a function is a placeholder, which comes into being when another names it.
SELECT 'ROUTINES', class, id, CASE WHEN oprcode::oid = 0 THEN '' ELSE
  format('CREATE OPERATOR %s.%s (%s)', oprnamespace::regnamespace, oprname, concat_ws(', ',
    'FUNCTION = ' || oprcode,
    'LEFTARG = ' || nullif(oprleft, 0)::regtype,
    'RIGHTARG = ' || oprright::regtype,
    (SELECT format('COMMUTATOR = OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
     FROM pg_operator WHERE oid = o.oprcom),
    (SELECT format('NEGATOR = OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
     FROM pg_operator WHERE oid = o.oprnegate),
    'RESTRICT = ' || nullif(oprrest::oid, 0)::regproc,
    'JOIN = ' || nullif(oprjoin::oid, 0)::regproc,
    CASE WHEN oprcanhash THEN 'HASHES' END,
    CASE WHEN oprcanmerge THEN 'MERGES' END)) END
FROM object JOIN pg_operator o ON class = o.tableoid AND id = o.oid

UNION ALL
SELECT 'CASTS', class, id, concat('CREATE CAST ', name,
  CASE castmethod WHEN 'f' THEN ' WITH FUNCTION ' || castfunc::regprocedure WHEN 'i' THEN ' WITH INOUT'
    ELSE ' WITHOUT FUNCTION' END,
  CASE castcontext WHEN 'a' THEN ' AS ASSIGNMENT' WHEN 'i' THEN ' AS IMPLICIT' END)
FROM object JOIN pg_cast c ON class = c.tableoid AND id = c.oid WHERE NOT is_part
