-- What keeps users' code out of the triggers that Cleave writes for a table, and that run with its own rights.

CREATE OR REPLACE PROCEDURE cleave.refuse_retyped(member regclass) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM cleave.refuse(format('a column of table %s has been given another type without a router', member), 'Change it back.');
END $$;

-- The statement that goes before any that casts these columns. Their owner could have swapped them for columns of its own
-- types, whose casts are its own too. COALESCE sees through a domain, as a cast does.
CREATE OR REPLACE FUNCTION cleave.built_in_source(fields name[]) RETURNS text STABLE
RETURN coalesce(E'\n  IF ' || (
  SELECT string_agg(format('pg_catalog.pg_typeof(coalesce(%s, NULL)) OPERATOR(pg_catalog.>=) 16384', cleave.field_source('NEW', field)), ' OR ')
  FROM unnest(fields) field) || E' THEN\n    CALL cleave.refuse_retyped(TG_RELID);\n  END IF;', '');

-- The columns of an index that cleave.value_source casts.
CREATE OR REPLACE FUNCTION cleave.built_in_parts(i cleave.global_index) RETURNS name[] LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN cleave.column_names(i.relation, ARRAY(SELECT number FROM cleave.index_parts(i) WHERE type::oid < 16384));
END $$;

-- A value in the type that an entry holds. A user's type is not named, as the name could pass to a domain with a check.
CREATE OR REPLACE FUNCTION cleave.value_source(value text, type regtype) RETURNS text STABLE
RETURN concat(value, (SELECT format('::pg_catalog.%I', typname) FROM pg_type WHERE oid = type AND oid < 16384));

-- Fails unless the table is the current user's. It is not truly immutable, but being called so has it run whenever its query
-- is planned, and before the planner reads the table's indexes.
CREATE OR REPLACE FUNCTION cleave.require_owner(member regclass) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  IF pg_get_userbyid(cleave.table_owner(member)) <> current_user THEN
    RAISE insufficient_privilege USING MESSAGE = format('cleave: table %s has been given another owner without a router', member);
  END IF;
  RETURN true;
END $$;

-- A "look" is a deputy for one query, whose plan it keeps. It says whether a table has a row "r" that meets a condition on $1.
-- Only a yes counts, as it uses no door, and whatever makes it fail is left for cleave.places to meet.
CREATE OR REPLACE PROCEDURE cleave.define_look(name text, member regclass, condition text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  owner CONSTANT regrole := (SELECT relowner FROM pg_class WHERE oid = member);
BEGIN
  CALL cleave.define_deputy(owner, name, '(record) RETURNS boolean', 'SET jit = off SET plan_cache_mode = force_generic_plan', format($body$
#variable_conflict use_column
BEGIN
  PERFORM cleave.require_owner(%L) FROM %s r WHERE %s;
  RETURN FOUND;
EXCEPTION WHEN syntax_error_or_access_rule_violation OR data_exception OR plpgsql_error OR feature_not_supported THEN
  RETURN false;
END$body$, member, cleave.rows_source(member), condition));
END $$;
