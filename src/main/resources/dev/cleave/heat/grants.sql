-- Keys and positions are users' data, so only administrators see them.
GRANT SELECT ON cleave.hot_keys, cleave.hot_key, cleave.load_point, cleave.partition_load, cleave.node_load TO cleave_admin;
GRANT EXECUTE ON ROUTINE cleave.key_shown, cleave.free_keyspace_name, cleave.advise, cleave.rank_keys, cleave.frequent_statements
TO cleave_admin;
