-- What a role may do with a counter is decided by its view in schema cleave_counter: see cleave.may_count.
GRANT INSERT ON cleave.adding TO PUBLIC;
GRANT SELECT ON cleave.counters, cleave.counter_shares TO PUBLIC;
GRANT EXECUTE ON ROUTINE
  cleave.counter_add, cleave.counter_value(text), cleave.counter_value(jsonb, text), cleave.whole_sum,
  cleave.may_count, cleave.counter_named, cleave.deny_counter
TO PUBLIC;

GRANT EXECUTE ON ROUTINE cleave.create_counter, cleave.alter_counter, cleave.drop_counter, cleave.keep_counter TO cleave_admin;
