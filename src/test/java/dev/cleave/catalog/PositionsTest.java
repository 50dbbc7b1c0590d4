package dev.cleave.catalog;

import static dev.cleave.partition.KeyType.INT4;
import static dev.cleave.partition.KeyType.TEXT;
import static dev.cleave.sql.Quote.literal;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.model.Keyspace;
import dev.cleave.node.AdminConnection;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Spellings;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.TreeSet;
import java.util.function.IntFunction;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds a node's positions equal to the router's. Each test has the keyspace "k" and the table t, and rolls back. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PositionsTest {
    private static final long SEED = Long.getLong("seed", 1);
    private static final int SAMPLES = Integer.getInteger("samples", 40);
    private static final String GUARD_ACCEPTS = """
            CREATE FUNCTION guard_accepts(wanted int) RETURNS boolean LANGUAGE plpgsql AS $$
            BEGIN
              UPDATE t SET n = n WHERE n = wanted;
              RETURN true;
            EXCEPTION WHEN feature_not_supported THEN
              RETURN false;
            END $$""";

    private final Server server = Servers.start();
    private final AdminConnection node = server.connect();
    private final Random random = new Random(SEED);
    private final Spellings spellings = new Spellings(SEED);

    @BeforeAll
    void install() {
        Catalog.open(server.url()).close();
        node.run(GUARD_ACCEPTS + "; SET cleave.routines = create_keyspace; SET TimeZone = 'Asia/Kathmandu'");
    }

    @BeforeEach
    void begin() {
        node.run("BEGIN");
    }

    @AfterEach
    void rollBack() {
        node.run("ROLLBACK");
    }

    @AfterAll
    void stop() {
        node.close();
        server.close();
    }

    /** Each scheme with each type, alone and behind another. */
    Stream<Arguments> keyspaces() {
        List<String> schemes = List.of("'hash'", "'range'", "'range', salt => 7", "'list'");
        List<String> inTuples =
                List.of("'ring'", "'range', salt => 256", "'list'", "'list', inside => 'range', salt => 3", "'range'");
        List<Arguments> all = new ArrayList<>();
        for (KeyType type : KeyType.values()) {
            schemes.forEach(scheme -> all.add(Arguments.of(List.of(type), scheme)));
            inTuples.forEach(scheme -> all.add(Arguments.of(List.of(anyOf(List.of(KeyType.values())), type), scheme)));
        }
        all.add(Arguments.of(List.of(TEXT), "'ring'"));
        all.add(Arguments.of(List.of(TEXT), "'hash', hash_tags => true"));
        all.add(Arguments.of(List.of(TEXT, KeyType.UUID, TEXT), "'ring', hash_tags => true"));
        all.add(Arguments.of(List.of(TEXT, TEXT, INT4), "'list', hash_tags => true"));
        return all.stream();
    }

    @ParameterizedTest
    @MethodSource("keyspaces")
    void theRouterTheGuardAndTheStrayFilterAgreeOnEveryOwner(List<KeyType> types, String scheme) {
        boolean listed = scheme.startsWith("'list'");
        Keyspace keyspace = create(types, scheme + (listed ? ", groups => " + groupsOfEdges(types.get(0)) : ""));
        List<List<KeyValue>> keys = fill(types, listed);
        List<Position> positions =
                keys.stream().map(keyspace.function()::positionOf).toList();
        Placement placement = cutAtSomeOf(positions);
        List<String> columns = each(types.size(), i -> "k" + i);
        node.run("CALL cleave.record_distribution('t', 'k', '{%s}')".formatted(String.join(",", columns)));
        place(placement);
        node.run("CALL cleave.repair_guards()");

        String position = keyspace.positionSql(columns);
        List<List<String>> rows = node.rows("""
                SELECT encode(%s, 'hex'), guard_accepts(n), (%s) IS NOT TRUE, cleave.node_of('k', ARRAY[%s]::text[]), t::text
                FROM t ORDER BY n""".formatted(
                        position,
                        keyspace.withinSql(columns, placement.ownedBy("n2")),
                        String.join("::text, ", columns) + "::text"));
        assertThat(rows).hasSameSizeAs(keys);
        for (int n = 0; n < keys.size(); n++) {
            String owner = keyspace.function().ownerOf(keys.get(n), placement);
            String atHome = owner.equals("home") ? "t" : "f";
            assertThat(rows.get(n).subList(0, 4))
                    .as(rows.get(n).get(4))
                    .containsExactly(positions.get(n).hex(), atHome, atHome, owner);
        }
        String rank = node.value("""
                SELECT cleave.rank_source('k', %s, array_agg(lower(positions) ORDER BY positions)) FROM cleave.partition""".formatted(literal(position)));
        assertThat(node.rows("SELECT " + rank + " - 1 FROM t ORDER BY n"))
                .as("the mover's number for the partition")
                .map(row -> placement.partitions().get(Integer.parseInt(row.get(0))))
                .isEqualTo(positions.stream().map(placement::partitionOf).toList());
        assertThat(node.rows("EXPLAIN (VERBOSE) SELECT " + position + " FROM t").toString())
                .as("all is inlined")
                .doesNotContainPattern("cleave\\.(?!in_no_group)");
    }

    @ParameterizedTest
    @EnumSource
    void aRangeIsInTheOrderOfItsKeysAndPrintsThem(KeyType type) {
        List<KeyType> types = List.of(type, type);
        String position = create(types, "'range'").positionSql(List.of("k0", "k1"));
        fill(types, false);
        String collation = type == TEXT ? "COLLATE \"C\"" : "";
        assertThat(node.rows("SELECT n, cleave.key_text('k', %1$s) FROM t ORDER BY %1$s, n".formatted(position)))
                .isEqualTo(node.rows("SELECT n, ARRAY[k0::text, k1::text] FROM t ORDER BY k0 %1$s, k1 %1$s, n"
                        .formatted(collation)));
    }

    @ParameterizedTest
    @MethodSource("plainKeyspaces")
    void theStrayFilterIsTestedBeforeAConditionThatFailsOnAStray(KeyType type, String scheme) {
        Keyspace keyspace = create(List.of(type), scheme);
        fill(List.of(type), false);
        assertThat(node.value("SELECT count(*) FROM t WHERE (%s) IS NOT TRUE AND 1 / n > 0"
                        .formatted(keyspace.withinSql(List.of("k0"), Intervals.ALL))))
                .isEqualTo("0");
    }

    Stream<Arguments> plainKeyspaces() {
        return Arrays.stream(KeyType.values())
                .flatMap(type -> Stream.of(Arguments.of(type, "'hash'"), Arguments.of(type, "'range'")));
    }

    @Test
    void theCatalogReassignsAsAPlacementDoes() {
        create(List.of(INT4), "'range'");
        for (int sample = 0; sample < SAMPLES; sample++) {
            Placement placement = new Placement(cutAtSomeOf(someIndexes()).partitions().stream()
                    .map(p -> new Partition(p.interval(), p.node(), random.nextInt(4) == 0, random.nextInt(6) == 0))
                    .toList());
            place(placement);
            Intervals moved = cutAtSomeOf(someIndexes()).ownedBy("n2");
            node.run("CALL cleave.reassign('k', %s, 'n2')".formatted(literal(moved.text())));
            for (Interval part : moved.parts()) {
                placement = placement.with(part, "n2");
            }
            assertThat(ClusterReader.keyspaces(node).get(0).placement()).isEqualTo(placement);
            assertThat(node.rows("SELECT node FROM cleave.partition")).hasSameSizeAs(placement.partitions());
        }
    }

    /** Positions are a stored format: this fails if the router and the SQL ever change together. */
    @Test
    void theDocumentedVectorsHold() throws IOException {
        List<MatchResult> vectors = Pattern.compile("\\| `('.*)` \\| `('\\{.*)` \\| `([0-9a-f ]+)` \\|")
                .matcher(Files.readString(Path.of("docs/keys.md")))
                .results()
                .toList();
        assertThat(vectors).hasSizeGreaterThan(10);
        for (MatchResult vector : vectors) {
            node.run("ROLLBACK; BEGIN; CALL cleave.create_keyspace('k', %s)".formatted(vector.group(1)));
            Keyspace keyspace = ClusterReader.keyspaces(node).get(0);
            List<KeyValue> key = new ArrayList<>();
            for (List<String> value : node.rows("SELECT unnest(%s::text[])".formatted(vector.group(2)))) {
                KeyType type = keyspace.function().types().get(key.size());
                key.add(value.get(0) == null ? KeyValue.NULL : type.readText(value.get(0)));
            }
            assertThat(vector.group(3).replace(" ", ""))
                    .as(vector.group())
                    .isEqualTo(keyspace.function().positionOf(key).hex())
                    .isEqualTo(node.value(
                            "SELECT encode(cleave.position_of('k', %s::text[]), 'hex')".formatted(vector.group(2))));
        }
    }

    private Keyspace create(List<KeyType> types, String scheme) {
        node.run("CALL cleave.create_keyspace('k', '%s', %s); CREATE TABLE t (n int, %s)"
                .formatted(
                        types.stream().map(KeyType::sqlName).collect(joining(", ")),
                        scheme,
                        String.join(
                                ", ",
                                each(
                                        types.size(),
                                        i -> "k" + i + " " + types.get(i).sqlName()))));
        return ClusterReader.keyspaces(node).get(0);
    }

    /** Inserts each edge and some random keys, and returns them as the router reads their binary form. */
    private List<List<KeyValue>> fill(List<KeyType> types, boolean listed) {
        IntFunction<String> row = n -> "(" + n + ", "
                + String.join(", ", each(types.size(), i -> literal(valueOf(types.get(i), n, listed && i == 0))))
                + ")";
        List<String> sent = each(
                types.size(),
                i -> "encode(%s(k%d), 'hex')"
                        .formatted(
                                node.value("SELECT typsend FROM pg_type WHERE oid = "
                                        + types.get(i).oid()),
                                i));
        return node
                .rows("INSERT INTO t VALUES %s RETURNING %s"
                        .formatted(String.join(", ", each(SAMPLES, row)), String.join(", ", sent)))
                .stream()
                .map(values -> each(
                        types.size(),
                        i -> values.get(i) == null
                                ? KeyValue.NULL
                                : types.get(i).readBinary(HexFormat.of().parseHex(values.get(i)))))
                .toList();
    }

    private String valueOf(KeyType type, int row, boolean edgesOnly) {
        List<String> edges = edgesOf(type);
        return row < edges.size()
                ? edges.get(row)
                : edgesOnly || random.nextBoolean() ? anyOf(edges) : spellings.certain(type);
    }

    private static List<String> edgesOf(KeyType type) {
        String edges =
                switch (type) {
                    case INT2 -> "0;-1;255;-32768;32767";
                    case INT4 -> "0;-1;255;-2147483648;2147483647";
                    case INT8 -> "0;-1;4294967296;-9223372036854775808;9223372036854775807";
                    case TEXT -> ";a;a\u0001;ab;\\;\\x00;it's;NULL;Zürich;😀;u:{42}:a;ü{42};{}{42};{{42}};}{42;{ü}{b}";
                    case UUID ->
                        "00000000000000000000000000000000;ffffffffffffffffffffffffffffffff;80000000000000000000000000000001";
                    case DATE -> "2000-01-01;1999-12-31;infinity;-infinity;4714-11-24 BC;5874897-12-31";
                    case TIMESTAMP, TIMESTAMPTZ ->
                        "2000-01-01 00:00Z;1999-12-31 23:59:59.999999Z;infinity;-infinity;"
                                + "4714-11-24 00:00Z BC;294276-12-31 23:59:59.999999Z";
                };
        return Stream.concat(Arrays.stream(edges.split(";")), Stream.of((String) null))
                .toList();
    }

    private static String groupsOfEdges(KeyType type) {
        return edgesOf(type).stream()
                .map(edge -> "jsonb_build_object(%s, ARRAY[%s::text])"
                        .formatted(literal("zone " + edgesOf(type).indexOf(edge)), literal(edge)))
                .collect(joining(" || "));
    }

    /** Home and n2 take turns. A bound is a key's position, or the one just after it. */
    private Placement cutAtSomeOf(List<Position> positions) {
        TreeSet<Position> bounds = new TreeSet<>(List.of(Position.START));
        for (int i = 0; i < positions.size() / 3; i++) {
            Position bound = anyOf(positions);
            bounds.add(random.nextBoolean() || bound.next() == null ? bound : bound.next());
        }
        List<Partition> partitions = new ArrayList<>();
        for (Position bound : bounds) {
            partitions.add(new Partition(
                    new Interval(bound, bounds.higher(bound)), partitions.size() % 2 == 0 ? "home" : "n2"));
        }
        return new Placement(partitions);
    }

    private List<Position> someIndexes() {
        return each(random.nextInt(30), Position::ofIndex);
    }

    private void place(Placement placement) {
        node.run("CALL cleave.place('k', %s)".formatted(literal(Packed.write(placement.partitions()))));
    }

    private <T> T anyOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private static <T> List<T> each(int count, IntFunction<T> maker) {
        return IntStream.range(0, count).mapToObj(maker).toList();
    }
}
