-- Members of pg_read_all_data need no grant, but they do not bypass row-level security. With no policy it shows them
-- neither the cluster's secret nor the nodes' passwords.
ALTER TABLE cleave.cluster ENABLE ROW LEVEL SECURITY;
ALTER TABLE cleave.node ENABLE ROW LEVEL SECURITY;
