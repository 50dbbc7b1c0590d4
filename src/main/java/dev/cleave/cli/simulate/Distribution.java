package dev.cleave.cli.simulate;

import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import java.util.Arrays;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

/** The kinds of keys that can be generated. */
public enum Distribution {
    /** 1, 2, 3 and so on, like a sequence or a clock. */
    SEQUENTIAL,
    /** Any {@code bigint} is as likely as any other. */
    UNIFORM,
    /** The key k, from 1 to the number of rows, comes 1/k as often as the key 1. */
    ZIPF;

    public Keys generate(int count, long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        LongStream numbers =
                switch (this) {
                    case SEQUENTIAL -> LongStream.rangeClosed(1, count);
                    case UNIFORM -> random.longs(count);
                    case ZIPF -> zipf(count, random);
                };
        return new Keys(
                name().toLowerCase(Locale.ROOT),
                KeyType.INT8,
                numbers.<KeyValue>mapToObj(KeyValue.Whole::new).toList());
    }

    private static LongStream zipf(int count, SplittableRandom random) {
        double[] weightUpTo = new double[count + 1];
        for (int key = 1; key <= count; key++) {
            weightUpTo[key] = weightUpTo[key - 1] + 1.0 / key;
        }
        return random.doubles(count, 0, weightUpTo[count]).mapToLong(drawn -> {
            int found = Arrays.binarySearch(weightUpTo, drawn);
            return found >= 0 ? found + 1 : -found - 1;
        });
    }
}
