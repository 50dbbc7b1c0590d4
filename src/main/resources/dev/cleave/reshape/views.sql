-- Those that have yet to take effect.
CREATE OR REPLACE VIEW cleave.pending_shape AS
SELECT w.*, r.state
FROM cleave.wanted_shape w JOIN cleave.reshape r ON r.id = w.reshape
WHERE r.state IN ('planned', 'copying') AND NOT r.cancel_requested;

CREATE OR REPLACE VIEW cleave.reshapes AS
SELECT id,
  (SELECT string_agg(relation::text, ', ' ORDER BY relation::text) FROM cleave.wanted_shape WHERE reshape = id)
    AS tables,
  state, rows, bytes, coalesce(error, remark) AS remark, planned_at, ended_at
FROM cleave.reshape ORDER BY id;
