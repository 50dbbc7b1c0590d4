GRANT SELECT ON cleave.nodes, cleave.keyspaces, cleave.tables, cleave.partitions, cleave.routers TO cleave_admin;
GRANT SELECT ON cleave.functions, cleave.indexes, cleave.statements, cleave.transactions TO cleave_admin;
GRANT SELECT ON cleave.moves, cleave.move_summary, cleave.reshapes, cleave.events, cleave.rebalance_plan TO cleave_admin;
GRANT SELECT ON cleave.stamp TO PUBLIC;
