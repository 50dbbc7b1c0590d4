package dev.cleave.execute.ship;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LotTest {
    @Test
    void columnsComeBackAsTheyWentInWhereverTheyAreCutAndKept() {
        for (int seed = 0; seed < Integer.getInteger("seeds", 100); seed++) {
            Random random = new Random(seed);
            Depot depot = new Depot(new ShippingLimits(1, random.nextInt(20_000), 1 << 30));
            Spool spool = new Spool(depot);
            int width = 1 + random.nextInt(4);
            Lot lot = new Lot(spool, width, 64 + random.nextInt(2000));
            List<ByteArrayOutputStream> expected =
                    Stream.generate(ByteArrayOutputStream::new).limit(width).toList();
            for (int rows = random.nextInt(60); rows > 0; rows--) {
                ByteArrayOutputStream row = new ByteArrayOutputStream();
                for (ByteArrayOutputStream column : expected) {
                    byte[] value = valueOrNull(random);
                    row.writeBytes(value);
                    column.writeBytes(value);
                }
                lot.add(row.toByteArray(), 0);
            }
            lot.seal();

            for (int column = 0; column < width; column++) {
                ByteBuffer actual = ByteBuffer.allocate((int) lot.bytesOf(column));
                lot.write(column, actual::put);
                assertThat(actual.array())
                        .as("seed %d", seed)
                        .isEqualTo(expected.get(column).toByteArray());
            }
            assertThat(depot.memory.taken().get()).isLessThanOrEqualTo(depot.limits.inMemory());
            spool.clear();
            assertThat(depot.memory.taken().get() + depot.disk.taken().get()).isZero();
        }
    }

    private static byte[] valueOrNull(Random random) {
        int length = random.nextInt(random.nextInt(10) == 0 ? 5000 : 10) - 1;
        byte[] value = new byte[4 + Math.max(0, length)];
        random.nextBytes(value);
        return ByteBuffer.wrap(value).putInt(length).array();
    }
}
