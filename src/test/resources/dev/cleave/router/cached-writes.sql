UPDATE item SET n = % WHERE shop = # AND id = @
UPDATE item SET n = % WHERE id = @
UPDATE item_view SET n = % WHERE shop = #
DELETE FROM item WHERE shop = # AND id = @
UPDATE item SET id = 3 WHERE shop = # AND id = @
UPDATE item SET shop = @ WHERE shop = # AND id = 3
INSERT INTO item VALUES (#, @, %), (@, 1, 5) ON CONFLICT DO NOTHING
INSERT INTO item VALUES (#, @, 0) ON CONFLICT (shop, id) DO UPDATE SET n = %
BEGIN; UPDATE item SET n = % WHERE shop = #; UPDATE rate SET n = % WHERE id = @; COMMIT
BEGIN; UPDATE rate SET n = % WHERE id = #; COMMIT; SELECT 1 / 0
PREPARE p (int) AS UPDATE rate SET n = % WHERE id = $1; EXECUTE p (#); DEALLOCATE p
INSERT INTO child VALUES (#, @)
UPDATE rate SET id = -id WHERE abs(id) = #
UPDATE rate SET id = -id WHERE id < 0
DELETE FROM rate WHERE id = #
INSERT INTO rate SELECT g, % FROM generate_series(1, 3) g ON CONFLICT DO NOTHING
TRUNCATE part
COPY part FROM STDIN
UPDATE part_low SET n = % WHERE id = #
UPDATE part SET id = 3 WHERE id = #
SELECT set_part(#, %)
DO 'BEGIN UPDATE part SET n = %; END'
SELECT run('UPDATE part SET n = %')
WITH gone AS (DELETE FROM part WHERE id = # RETURNING n) INSERT INTO journal SELECT 1
MERGE INTO part USING (VALUES (@)) v (id) ON part.id = v.id WHEN MATCHED THEN UPDATE SET n = % WHEN NOT MATCHED THEN INSERT VALUES (v.id, 1)
EXPLAIN ANALYZE UPDATE part SET n = %
COPY (UPDATE part SET n = % RETURNING id) TO STDOUT
CREATE TEMP TABLE t AS WITH u AS (UPDATE part SET n = % RETURNING id) SELECT * FROM u; DROP TABLE t
DISCARD ALL
DELETE FROM journal
UPDATE ancestor SET n = % WHERE id = #
INSERT INTO heir VALUES (9, 0, #) ON CONFLICT (code) DO UPDATE SET n = %
ALTER TABLE part ALTER n TYPE int USING n + 1
