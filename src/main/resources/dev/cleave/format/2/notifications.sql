-- Holds only a stand-in for pg_notify, so it can go first in a search path without hiding anything else.
CREATE SCHEMA cleave_notify;

-- What the stand-in was given. The router takes the rows before their transaction ends.
CREATE UNLOGGED TABLE cleave.held_notification (
  xid xid8,
  number bigint,
  channel text NOT NULL,
  payload text,
  PRIMARY KEY (xid, number)
);
