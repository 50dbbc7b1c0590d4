-- See deputy/deputy.sql. Nobody has the use of this schema, so no owner can alter its deputy.
CREATE SCHEMA cleave_deputy;

-- A row lasts only long enough to queue the trigger that closes its transaction's doors.
CREATE UNLOGGED TABLE cleave.opened_door ();

-- Has a row while a deputy writes as the mover would. No row is ever committed.
CREATE UNLOGGED TABLE cleave.mandate ();

DROP ROUTINE IF EXISTS cleave.delete_row_quietly, cleave.delete_row(regclass, tid), cleave.logging_source(regclass, text),
  cleave.finding_source(cleave.global_index, text[], text), cleave.capturing, cleave.sample_source,
  cleave.guard_source, cleave.child_check_source, cleave.parent_source, cleave.needs_text_format CASCADE;
