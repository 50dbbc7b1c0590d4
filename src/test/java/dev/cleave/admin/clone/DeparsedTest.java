package dev.cleave.admin.clone;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.node.AdminConnection;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class DeparsedTest {
    private static final List<String> CONDITIONS = List.of(
            "n BETWEEN 1 AND 2",
            "n NOT BETWEEN SYMMETRIC -1 AND 2.5",
            "v IN ('a', 'it''s (')",
            "v NOT IN ('a', NULL)",
            "v IN (\"a) AND (\", 'x', 'y')",
            "v = ANY (ARRAY[v, \"a) AND (\"])",
            "v = ANY (ARRAY['a', 'b']::text[])",
            "v = ANY ('{a}'::varchar[])",
            "n = ANY (ARRAY[1, 2])",
            "v LIKE ALL (ARRAY['%'::varchar])",
            "v <> '((a AND b) AND c) $$ \" \\'",
            "(n, v) <> (1, 'a')",
            "flag");

    @Test
    void postgresReadsBackTheTreeThatItPrinted() {
        Random random = new Random(1);
        try (Server server = Servers.start();
                AdminConnection db = server.connect()) {
            db.run("CREATE TABLE t (n numeric, v varchar(9), \"a) AND (\" varchar, flag boolean)");
            for (int i = 0; i < 400; i++) {
                String printed = printed(db, "CHECK (" + condition(random, 3) + ")");

                assertThat(printed(db, Deparsed.faithful(printed))).isEqualTo(printed);
            }
        }
    }

    @Test
    void leavesTheBodiesOfFunctionsAlone() {
        String ddl = "CREATE FUNCTION f() AS $functionx$ ((a AND b) AND c) -- it's ) $function$ $functionx$";

        assertThat(Deparsed.faithful(ddl)).isEqualTo(ddl);
    }

    private static String printed(AdminConnection db, String check) {
        return db.value("BEGIN; ALTER TABLE t ADD CONSTRAINT c " + check
                + "; SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'c'; ROLLBACK");
    }

    private static String condition(Random random, int depth) {
        return switch (depth == 0 ? 0 : random.nextInt(6)) {
            case 1 -> condition(random, depth - 1) + " AND " + condition(random, depth - 1);
            case 2 -> condition(random, depth - 1) + " OR " + condition(random, depth - 1);
            case 3 -> "(" + condition(random, depth - 1) + ")";
            case 4 -> "NOT " + condition(random, depth - 1);
            case 5 -> "CASE WHEN " + condition(random, depth - 1) + " THEN flag END";
            default -> CONDITIONS.get(random.nextInt(CONDITIONS.size()));
        };
    }
}
