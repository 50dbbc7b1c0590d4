package dev.cleave.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SizeCommandTest {
    @Test
    void showsItsArithmetic() {
        Run run = size("--rows 500000000 --row-size 2KiB --rate 100000");

        assertThat(run.code()).isEqualTo(Exit.OK);
        assertThat(run.out()).isEqualTo("""
                Data:     500,000,000 rows x 2 KiB = 954 GiB
                By size:  954 GiB / 50 GiB a partition = 19.08, so 20 partitions
                By rate:  100,000 requests a second / 10,000 a partition = 10 partitions
                Needed:   the larger is 20, rounded up to a power of two = 32

                32 partitions, each with 29.8 GiB and 3,125 requests a second if the keys spread evenly.
                """);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --rows 500M --row-size 2kB                         | 32 partitions, each with 29.8 GiB if
            --rows 500,000,000 --row-size 2048                 | = 954 GiB
            --rows 0.5billion --row-size 1.5KiB                | = 715 GiB
            --rate 100k                                        | 16 partitions, each with 6,250 requests
            --rows 1M --row-size 1kB --rate 330k               | the larger is 33, rounded up to a power of two = 64
            --rate 160000                                      | power of two = 16
            --rate 160001                                      | = 16.01, so 17 partitions
            --rows 1 --row-size 1                              | 1 partition, with 1 B.
            --rows 1B --row-size 4kB --partition-size 1TB      | 4 partitions, each with 954 GiB
            --rate 100k --partition-rate 2_500                 | = 40 partitions
            --rows 1000000B --row-size 1TB --partition-size 1  | 1,099,511,627,776,000,000,000,000,000 partitions
            """)
    void counts(String options, String expected) {
        assertThat(size(options).out()).contains(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --partition-size 1GB           | give the data, the requests or both
            --rows 5M                      | --rows and --row-size go together
            --rows 0 --row-size 1kB        | '0' is not a count
            --rows 1,5M --row-size 1kB     | '1,5M' is not a count
            --rows 500.000 --row-size 1kB  | '500.000' is not a count
            --rate 5 --partition-rate -1   | '-1' is not a count
            --rows 5 --row-size large      | 'large' is not a size
            """)
    void namesAMistake(String options, String cause) {
        Run run = size(options);

        assertThat(run.code()).isEqualTo(Exit.USAGE);
        assertThat(run.err()).contains(cause);
    }

    @Test
    void readsTheEnvironment() {
        Run run = Run.finish(Map.of("CLEAVE_RATE", "100k", "CLEAVE_PARTITION_RATE", "50k"), new byte[0], "size");

        assertThat(run.out()).contains("2 partitions, each with 50,000 requests");
    }

    private static Run size(String options) {
        return Run.finish(("size " + options).split(" "));
    }
}
