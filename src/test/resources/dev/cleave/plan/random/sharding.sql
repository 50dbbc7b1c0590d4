CALL cleave.shard_table('$s_heap', '$key', '$s');
CALL cleave.shard_table('$s_keyed', '$key', '$s');
