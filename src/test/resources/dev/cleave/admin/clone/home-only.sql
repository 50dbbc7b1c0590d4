-- What a clone must leave behind.
CREATE MATERIALIZED VIEW shop.bestsellers AS SELECT id, name FROM shop.products;
CREATE UNIQUE INDEX ON shop.bestsellers (id);
GRANT SELECT ON shop.bestsellers TO readers;
CREATE VIEW shop.top AS SELECT * FROM shop.bestsellers;
CREATE FUNCTION shop.tops() RETURNS SETOF shop.top LANGUAGE sql AS 'TABLE shop.top';
CREATE PUBLICATION everything FOR TABLE shop.products, TABLES IN SCHEMA public;
SELECT lo_create(0);
CREATE FUNCTION cleave.guard() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER guard AFTER INSERT ON shop.orders FOR EACH ROW EXECUTE FUNCTION cleave.guard();
