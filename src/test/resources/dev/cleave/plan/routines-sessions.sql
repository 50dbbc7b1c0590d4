SELECT spent(1);
SELECT spent(2, 3), twice_spent(2);
SELECT spent(factor => 2, tenant => 3);
SELECT spent(NULL::bigint);
SELECT spent('nick2');
SELECT spent('nick3'::text);
SELECT spent((1 + 1)::bigint);
SELECT * FROM orders_of(4) o JOIN shops s ON s.id = 4 JOIN rates ON true;
SELECT count(*) FROM orders_of((SELECT shop FROM nicks WHERE nick = 'nick5'));
SELECT twice_spent((random() * 0)::int + 2);
SELECT twice_spent((SELECT max(shop) FROM coupons));
SELECT in_stock(1, 'eu');
SELECT in_stock(2, 'usa');
SELECT in_stock(place => 'us' || 'a', thing => 3);
SELECT *, in_stock(item, region) FROM stock

SELECT spent(1), spent(2), twice_spent(tenant => 3), spent('nick4');
SELECT count(*), twice_spent(2) FROM orders WHERE total > twice_spent(1);
SELECT orders_of.total, code FROM orders_of(2) JOIN coupons USING (shop);
SELECT * FROM orders_of(2) WITH ORDINALITY a FULL JOIN orders_of(3) b (s) USING (id)

SET app.shop = 2;
SELECT mine();
SET app.shop = 3;
SELECT * FROM mine();
SELECT mine(current_setting('app.shop')::int + 1)

SELECT id, spent(id) FROM shops ORDER BY 2 DESC LIMIT 4;
SELECT sum(spent(id)) FROM shops WHERE twice_spent(id) > 100;
SELECT shop, spent(shop), count(*) FROM orders GROUP BY shop;
SELECT s.name, o.id FROM shops s, orders_of(s.id) o;
SELECT spent(id) FROM shops WHERE id = 2;
SELECT * FROM takings;
SELECT * FROM takings JOIN coupons ON shop = id

BEGIN;
CALL place(NULL, 1, 5);
CALL place(NULL, 2, 5);
CALL place(amount => 6, tenant => 1 + 2, number => NULL);
CALL place(NULL, (random() * 0)::int + 4, 7);
SELECT bump(2);
SELECT bump(id) FROM shops;
UPDATE orders SET total = spent(shop) WHERE shop = 3 AND id = 1;
INSERT INTO tallies VALUES (1), (2), (3), (4);
INSERT INTO notes VALUES (1, 'a'), (2, 'b'), (3, 'c');
TABLE orders;
TABLE tallies;
TABLE notes;
ROLLBACK

CALL settle(1);
CALL settle(2);
CALL settle(3);
TABLE notes

SET ROLE clerk;
TABLE notes;
SELECT count(*) FROM shops;
SELECT id FROM shops WHERE works_at(id);
SELECT * FROM notes JOIN shops ON body = 'note ' || id;
SELECT spent(2)
