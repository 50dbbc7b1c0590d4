package dev.cleave.plan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Partition;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.plan.RandomConditions.Parameter;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Statements;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Pruning never drops a node that holds a match, in any scheme and for any type of key. PostgreSQL says which rows match,
 * and each key has a node to itself, so that no other hides a loss. {@code -Dseeds=N} tries more conditions.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PruningTest {
    private static final int SEEDS = Integer.getInteger("seeds", 25);
    private static final int ROWS = 100;
    private static final List<String> COLUMNS =
            List.of("int2", "int4", "int8", "text_c", "text_icu", "uuid", "date", "timestamp", "timestamptz");
    private static final List<String> ZONES = List.of("UTC", "America/New_York", "Pacific/Apia");

    private final PaperCluster paper = new PaperCluster();
    private final Map<String, Integer> oids = new HashMap<>();
    private final Cluster base;

    PruningTest() {
        paper.home.run("""
                CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
                CREATE DOMAIN loose AS text COLLATE caseless;
                CREATE TABLE keyed (n int, int2_ int2, int4_ int4, int8_ int8, text_c_ varchar COLLATE "C",
                  text_icu_ text COLLATE "und-x-icu", uuid_ uuid, date_ date, timestamp_ timestamp, timestamptz_ timestamptz)""");
        Random random = new Random(0);
        List<String> rows = new ArrayList<>();
        for (int n = 0; n < ROWS; n++) {
            rows.add(COLUMNS.stream()
                    .map(column -> RandomConditions.STORED.get(RandomConditions.typeOf(column)))
                    .map(values -> random.nextInt(12) == 0 ? null : values.get(random.nextInt(values.size())))
                    .map(Quote::literal)
                    .collect(joining(", ", "(" + n + ", ", ")")));
        }
        paper.home.run("INSERT INTO keyed VALUES " + String.join(", ", rows));
        base = paper.with(
                paper.cluster,
                new Keyspace(9, "keyed", PartitionFunction.hash(KeyType.INT4), Placement.allOn("home")),
                Map.of("keyed", List.of("n")));
    }

    @AfterAll
    void stop() {
        paper.close();
    }

    static Stream<Arguments> keyspaces() {
        List<String> composite = List.of("text_c int8", "int4 timestamptz", "date text_c uuid", "text_icu timestamp");
        return Stream.concat(COLUMNS.stream(), composite.stream())
                .flatMap(key -> Stream.of("hash", "tags", "range", "salt", "list of hash", "list of range")
                        .filter(scheme -> !scheme.equals("tags") || key.contains("text"))
                        .map(scheme -> Arguments.of(scheme, key)));
    }

    @ParameterizedTest(name = "{0} by {1}")
    @MethodSource("keyspaces")
    void noMatchIsPruned(String scheme, String key) {
        List<String> columns = Stream.of(key.split(" ")).map(name -> name + "_").toList();
        List<KeyType> types = columns.stream()
                .map(column -> KeyType.valueOf(RandomConditions.typeOf(column).toUpperCase(Locale.ROOT)))
                .toList();
        List<List<KeyValue>> keys = keys(columns, types);
        PartitionFunction function = new PartitionFunction(types, scheme(scheme, keys));
        Placement placement =
                nodeForEach(keys.stream().map(function::positionOf).toList());
        Cluster cluster = paper.with(base, new Keyspace(9, "keyed", function, placement), Map.of("keyed", columns));

        Random random = new Random((scheme + key).hashCode());
        int pruned = 0;
        for (int i = 0; i < SEEDS; i++) {
            String session = "SET timezone = '%s'; SET datestyle = 'ISO, %s'"
                    .formatted(ZONES.get(random.nextInt(ZONES.size())), random.nextBoolean() ? "DMY" : "MDY");
            paper.home.run(session);
            RandomConditions conditions = new RandomConditions(random, columns);
            String sql = "SELECT n FROM keyed WHERE " + conditions.next();
            List<Parameter> values = conditions.parameters;
            List<List<String>> matches = attempt(sql, values);
            if (matches == null) {
                continue;
            }
            List<Plan.Task> tasks = tasks(sql, values, random.nextBoolean(), cluster);
            String what = session + "; " + sql + " " + values;
            assertThat(tasks.stream().map(Plan.Task::node))
                    .as(what)
                    .containsAll(matches.stream()
                            .map(row -> function.ownerOf(keys.get(Integer.parseInt(row.get(0))), placement))
                            .toList());
            if (!tasks.get(0).sql().equals(sql)) {
                assertThat(attempt(tasks.get(0).sql(), values)).as(what).isEqualTo(matches);
            }
            pruned += tasks.size() < placement.owners().size() ? 1 : 0;
        }
        assertThat(pruned).isPositive();
    }

    private List<Plan.Task> tasks(String sql, List<Parameter> values, boolean binary, Cluster cluster) {
        Given given = new Given(
                values.stream().map(value -> oidOf(value.type())).toList(),
                binary,
                values.stream()
                        .map(value -> binary ? sent(value) : value.text().getBytes(UTF_8))
                        .toList());
        List<Bindings.ResultColumn> result = List.of(new Bindings.ResultColumn("n", KeyType.INT4.oid(), -1));
        Plan plan = Planner.route(Statements.parse(sql, true).get(0), cluster, PaperCluster.scope(Map.of()))
                .plan(new Bindings(given, result, "home", null, Map.of(), null));
        if (plan instanceof Plan.Evaluate evaluate) {
            List<List<String>> answers = attempt(((Plan.Ask) evaluate.values()).sql(), values);
            plan = evaluate.then().apply(answers == null ? List.of() : answers);
        }
        return plan instanceof Plan.Scatter scatter ? scatter.tasks() : List.of((Plan.Task) plan);
    }

    /** Null if it fails. */
    private List<List<String>> attempt(String sql, List<Parameter> values) {
        try {
            if (values.isEmpty()) {
                return paper.home.rows(sql);
            }
            paper.home.run("DEALLOCATE ALL; PREPARE tried (%s) AS %s"
                    .formatted(values.stream().map(Parameter::type).collect(joining(", ")), sql));
            return paper.home.rows(values.stream()
                    .map(value -> Quote.literal(value.text()))
                    .collect(joining(", ", "EXECUTE tried (", ")")));
        } catch (SqlError invalid) {
            return null;
        }
    }

    private List<List<KeyValue>> keys(List<String> columns, List<KeyType> types) {
        String sent = columns.stream().map(PruningTest::sending).collect(joining(", "));
        List<List<KeyValue>> keys = new ArrayList<>();
        for (List<String> row : paper.home.rows("SELECT " + sent + " FROM keyed ORDER BY n")) {
            List<KeyValue> key = new ArrayList<>();
            for (String hex : row) {
                key.add(
                        hex == null
                                ? KeyValue.NULL
                                : types.get(key.size())
                                        .readBinary(HexFormat.of().parseHex(hex)));
            }
            keys.add(key);
        }
        return keys;
    }

    private byte[] sent(Parameter value) {
        String typed = Quote.literal(value.text()) + "::" + value.type();
        return HexFormat.of().parseHex(paper.home.value("SELECT " + sending(typed)));
    }

    /** A record of one field has twelve bytes before that. */
    private static String sending(String value) {
        return "CASE WHEN %s IS NOT NULL THEN encode(substr(record_send(ROW(%<s)), 13), 'hex') END".formatted(value);
    }

    private int oidOf(String type) {
        return oids.computeIfAbsent(
                type, name -> Integer.valueOf(paper.home.value("SELECT '" + name + "'::regtype::oid")));
    }

    private static Scheme scheme(String name, List<List<KeyValue>> keys) {
        if (name.startsWith("list of ")) {
            Map<KeyValue, Integer> groups = new HashMap<>();
            keys.forEach(key -> groups.putIfAbsent(key.get(0), groups.size() % 3));
            return new Scheme.Listed(List.of("a", "b", "c"), groups, scheme(name.replace("list of ", ""), keys));
        }
        return switch (name) {
            case "range" -> new Scheme.Range(1);
            case "salt" -> new Scheme.Range(3);
            case "tags" -> new Scheme.Ring(1, true);
            default -> new Scheme.Hash(false);
        };
    }

    private Placement nodeForEach(List<Position> positions) {
        List<Position> bounds = new ArrayList<>(positions);
        positions.forEach(position -> bounds.add(position.next() == null ? position : position.next()));
        List<Partition> partitions = new ArrayList<>();
        for (Partition partition : paper.dealt(bounds).partitions()) {
            partitions.add(partition.on("p" + partitions.size()));
        }
        return new Placement(partitions);
    }
}
