-- What Cleave's statements for a deputy are made of. They run with the caller's own rights.
GRANT EXECUTE ON ROUTINE
  cleave.constant, cleave.type_source, cleave.base_type, cleave.row_digest, cleave.number_at, cleave.require_owner, cleave.table_owner
TO PUBLIC;

-- These concern only the caller's own transaction.
GRANT EXECUTE ON ROUTINE cleave.has_mandate, cleave.close_doors TO PUBLIC;

-- It shows nothing outside the administrator's sessions.
GRANT EXECUTE ON ROUTINE cleave.logged_rows TO PUBLIC;

-- These work only inside a call of the router.
GRANT EXECUTE ON ROUTINE cleave.open_deputy_schemas TO PUBLIC;
GRANT EXECUTE ON ROUTINE cleave.apply_as_owner TO cleave_admin;
