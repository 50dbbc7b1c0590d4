package dev.cleave.execute.rows;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.plan.Plan.Ordering;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BinaryOrderTest {
    private static final Server SERVER = Servers.start();

    @AfterAll
    static void stop() {
        SERVER.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    INTEGER | int2send       | (r * 32000)::int2                                  | {-32768,0,32767}
                    INTEGER | int8send       | (r * 9e18)::int8                                   | {-9223372036854775808,0}
                    INTEGER | date_send      | date 'epoch' + (r * 99999)::int                    | {-infinity,infinity}
                    INTEGER | timestamp_send | timestamp 'epoch' + r * interval '99 years'        | {-infinity,infinity}
                    FLOAT   | float4send     | (r * 10 ^ (random() * 20 - 10))::float4            | {NaN,-0,0,Infinity,-Infinity}
                    FLOAT   | float8send     | r * 10 ^ (random() * 200 - 100)                    | {NaN,-0,0,Infinity,-Infinity}
                    NUMERIC | numeric_send   | round((r * 10 ^ (random() * 12))::numeric, i % 9 - 3) | {NaN,0,0.00,1,1.0,1.00001,10000,-0.00001,Infinity,-Infinity}
                    BYTES   | byteasend      | substr(decode(md5(r::text), 'hex'), 1, i % 3)      | {a,ab}
                    """)
    void ordersAsPostgresDoes(Ordering ordering, String send, String random, String edges) {
        List<List<String>> values = SERVER.rows("""
                SELECT setseed(0.5);
                SELECT encode(%s(v), 'hex'), dense_rank() OVER (ORDER BY v)
                FROM unnest((SELECT array_agg(%s) FROM (SELECT i, random() * 2 - 1 r FROM generate_series(1, 150) i) s) || '%s') v""".formatted(send, random, edges));
        for (List<String> a : values) {
            for (List<String> b : values) {
                assertThat(Integer.signum(BinaryOrder.compare(ordering, bytes(a), bytes(b))))
                        .as("%s and %s", a, b)
                        .isEqualTo(Integer.compare(Integer.parseInt(a.get(1)), Integer.parseInt(b.get(1))));
            }
        }
    }

    private static ByteBuffer bytes(List<String> row) {
        return ByteBuffer.wrap(HexFormat.of().parseHex(row.get(0)));
    }
}
