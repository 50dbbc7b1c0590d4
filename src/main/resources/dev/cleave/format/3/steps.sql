-- On each node, the one row that every SERIALIZABLE writer of a replicated table changes.
CREATE TABLE cleave.serial_writer (only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row));

-- For a commit that brings rows back: its transaction's id on each node concerned. The freeze outlasts them all.
ALTER TABLE cleave.freeze ADD COLUMN parts jsonb NOT NULL DEFAULT '{}';
