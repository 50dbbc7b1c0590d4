GRANT SELECT ON cleave.nodes, cleave.keyspaces, cleave.tables, cleave.partitions, cleave.routers TO cleave_admin;
GRANT SELECT ON cleave.functions, cleave.indexes, cleave.statements, cleave.transactions TO cleave_admin;
GRANT SELECT ON cleave.moves, cleave.move_summary, cleave.reshapes, cleave.events TO cleave_admin;
GRANT SELECT ON cleave.rebalance_plan, cleave.rebalance_plan_by_load TO cleave_admin;
GRANT SELECT ON cleave.stamp TO PUBLIC;
