-- Takes a list of dev.cleave.heat.Tally.Figures. Past the limit, the shapes that have been idle for longest go.
CREATE OR REPLACE PROCEDURE cleave.count_statements(packed text, max_shapes int) LANGUAGE plpgsql AS $$
BEGIN
  -- Routers take turns, so that they cannot deadlock.
  LOCK cleave.statement IN SHARE ROW EXCLUSIVE MODE;
  INSERT INTO cleave.statement AS s
  SELECT sha256(convert_to(query, 'UTF8')), query, sum(calls), sum(nanos), sum(rows), sum(nodes), max("maxNodes"), now()
  FROM json_to_recordset(cleave.unpack(packed)::json)
    figures (query text, calls bigint, nanos bigint, rows bigint, nodes bigint, "maxNodes" int)
  GROUP BY query
  ON CONFLICT (digest) DO UPDATE SET calls = s.calls + excluded.calls, nanos = s.nanos + excluded.nanos,
    rows = s.rows + excluded.rows, nodes = s.nodes + excluded.nodes, max_nodes = greatest(s.max_nodes, excluded.max_nodes),
    last_call = excluded.last_call;
  IF (SELECT count(*) FROM cleave.statement) > max_shapes THEN
    DELETE FROM cleave.statement
    WHERE digest IN (SELECT digest FROM cleave.statement ORDER BY last_call DESC, calls DESC OFFSET max_shapes);
  END IF;
END $$;

CREATE OR REPLACE VIEW cleave.statements AS
SELECT query, calls, round(nanos / 1e6, 3) AS total_ms, round(nanos / 1e6 / calls, 3) AS mean_ms, rows,
  round(nodes::numeric / calls, 2) AS mean_nodes, max_nodes, last_call
FROM cleave.statement WHERE calls > 0 ORDER BY nanos DESC;

CREATE OR REPLACE PROCEDURE cleave.reset_statements() SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
  DELETE FROM cleave.statement;
END;
