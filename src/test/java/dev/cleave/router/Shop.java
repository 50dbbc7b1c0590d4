package dev.cleave.router;

import dev.cleave.testing.TestCluster;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A small schema for tests of the router: thirty tenants with three notes each, over three nodes. */
final class Shop {
    private Shop() {}

    static TestCluster start() {
        TestCluster cluster = new TestCluster(3);
        cluster.setUp(
                "CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad')",
                "CREATE TYPE visit AS (mood mood, moods mood[], n int)",
                "CREATE TABLE tenants (id bigint PRIMARY KEY, name text, mood mood, made timestamptz DEFAULT '2026-01-01Z')",
                "CREATE TABLE notes (tenant bigint REFERENCES tenants, n int CHECK (n > 0), PRIMARY KEY (tenant, n))",
                "CREATE TABLE plain (id int PRIMARY KEY)",
                "CALL cleave.shard_table('tenants', 'id', 'tenant'); CALL cleave.shard_table('notes', 'tenant', 'tenant')",
                "INSERT INTO tenants (id, name, mood) VALUES " + forEachTenant("(#, 'tenant #', 'fine')"),
                "INSERT INTO notes VALUES " + forEachTenant("(#, 1), (#, 2), (#, 3)"));
        return cluster;
    }

    private static String forEachTenant(String rows) {
        return IntStream.rangeClosed(1, 30)
                .mapToObj(id -> rows.replace("#", Integer.toString(id)))
                .collect(Collectors.joining(", "));
    }
}
