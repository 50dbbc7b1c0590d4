-- Whether the same transaction may have brought the row to this node before it departed.
ALTER TABLE cleave.departure ADD COLUMN again boolean NOT NULL DEFAULT false;

-- The transactions whose entries this one has replaced, and which it still has to see itself.
ALTER TABLE cleave.carrier ADD COLUMN replaced xid8[] NOT NULL DEFAULT '{}';

ALTER TABLE cleave.freeze DROP CONSTRAINT freeze_reads_check, ADD CONSTRAINT freeze_reads_check
  CHECK (reads IN ('GO_ON', 'HELD', 'DRAINED', 'REPLANNED', 'REPLANNED_IF_REWRITTEN', 'REPLANNED_IF_WRITING'));

DROP ROUTINE IF EXISTS cleave.depart(regclass, tid, bytea), cleave.take_departures(bigint);
