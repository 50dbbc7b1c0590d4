-- The router gathers a list of dev.cleave.transaction.Unsettled.
CREATE OR REPLACE VIEW cleave.transactions AS
SELECT name, node, decider, outcome, make_interval(secs => seconds) AS age, owner
FROM jsonb_to_recordset(cleave.gathered('transactions'))
  t (name text, node text, decider text, outcome text, seconds float8, owner text)
ORDER BY seconds DESC, name, node;
