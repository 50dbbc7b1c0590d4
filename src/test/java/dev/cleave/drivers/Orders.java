package dev.cleave.drivers;

import dev.cleave.testing.TestCluster;

/** The schema that every driver works on. Its enum and its composite have another OID on each node. */
final class Orders {
    private Orders() {}

    static TestCluster cluster() {
        TestCluster cluster = new TestCluster(3);
        cluster.setUp(
                """
                CREATE TYPE status AS ENUM ('new', 'paid', 'sent');
                CREATE TYPE step AS (status status, day date);
                CREATE TABLE products (id int PRIMARY KEY, name text NOT NULL);
                CREATE TABLE orders (
                  tenant bigint, id int, product int REFERENCES products, status status NOT NULL DEFAULT 'new',
                  history status[], last step, total numeric(10, 2), placed timestamptz, note jsonb,
                  PRIMARY KEY (tenant, id));
                CREATE INDEX ON orders (status);
                COMMENT ON TABLE orders IS 'What tenants have sold'""",
                "CALL cleave.replicate_table('products')",
                "CALL cleave.shard_table('orders', 'tenant', 'tenant')",
                "INSERT INTO products VALUES (1, 'tea'), (2, 'café')");
        return cluster;
    }
}
