package dev.cleave.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostileTextTest {
    private static final List<String> SEEDS = List.of(
            "with recursive w ( a ) as ( values ( 1 ) union all select a + 1 from w ) cycle a set c using p table w",
            "select distinct on ( a ) t . * , f ( x => 1 order by b ) filter ( where c ) over ( w rows 1 preceding )"
                    + " from only t left join lateral ( select 1 ) s using ( a ) group by cube ( a ) limit 1 for share",
            "insert into t as x ( a , b [ 1 ] ) values ( $1 , default ) on conflict ( a ) do update set b = 2 returning *",
            "merge into t using s on a is not distinct from b when not matched and c then insert values ( 1 )",
            "select case a when 1 then array [ [ 1 ] ] end :: char varying ( 2 ) [ ] , interval '1' day , a not like b",
            "select * from json_table ( a , '$' columns ( b int path '$' , nested '$' columns ( c for ordinality ) ) )",
            "explain ( analyze ) delete from t where current of c ; set local time zone 'x' ; begin read only",
            "copy ( select 1 ) to stdout ( format csv , force_quote * ) ; create function f ( ) begin atomic end",
            "prepare p ( int ) as select U&'\\0061' uescape '!' , E'\\x4' , $a$ $a$ /* */ , 0x1 , \"q\" ; fetch c");

    /** Parses and walks on a stack of the default size, and gives the SQLSTATE or the kind of statement. */
    private static String outcome(String sql) throws Exception {
        FutureTask<String> task = new FutureTask<>(() -> {
            try {
                Statement statement = Trees.statement(sql);
                if (statement instanceof Statement.Dml dml) {
                    assertThat(Relations.of(dml.tree())).isNotNull();
                }
                return statement.getClass().getSimpleName();
            } catch (SqlError error) {
                return error.state();
            }
        });
        new Thread(null, task, "parser", 1 << 20).start();
        return task.get();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '~', ignoreLeadingAndTrailingWhitespace = false, textBlock = """
            select ~(~1~)
            select ~(select ~1~)
            select ~not ~a~\s
            select ~f(~1~)
            select ~coalesce(~1~)
            select ~sum(1) over (order by ~1~)
            select array~[~1~]
            select 1 group by ~cube(~1~)
            select from ~(~a~ cross join b)
            select from ~a join ~a~ on x
            select from a~ ~ ~ join a on x
            select 1~ ~ ~ + 1 - 1
            select 1~ ~ ~::int
            select a~ ~ ~[1]
            select 1~ ~ ~ union select 1 except select 1
             ~with a as (~select 1~) select 1
            """)
    void refusesNestingOnlyPastTheLimit(String head, String before, String middle, String after) throws Exception {
        assertThat(outcome(head + before.repeat(100) + middle + after.repeat(100)))
                .isEqualTo("Dml");
        assertThat(outcome(head + before.repeat(20_000) + middle + after.repeat(20_000)))
                .isEqualTo(SqlState.STATEMENT_TOO_COMPLEX);
    }

    @ParameterizedTest
    @CsvSource({"or a = 1", "|| a", "union all select 1", "', a'"})
    void takesLongChainsAsOneLevel(String link) throws Exception {
        assertThat(outcome("select a " + (link + ' ').repeat(50_000))).isEqualTo("Dml");
    }

    @Test
    void mutatedStatementsGiveATreeOrAClearError() {
        Random random = new Random(1);
        List<String> words = List.of(String.join(" ", SEEDS).split(" "));
        int trees = 0;
        for (int round = 0; round < 30_000; round++) {
            String text = mutate(SEEDS.get(round % SEEDS.size()), words, random);
            try {
                for (Statement statement : Statements.parse(text, random.nextBoolean())) {
                    assertThat(text).contains(statement.text());
                    if (statement instanceof Statement.Dml dml && !text.contains("\\")) {
                        Trees.assertSpansNest(dml.tree(), dml.text());
                        trees++;
                    }
                }
            } catch (SqlError error) {
                assertThat(error).as(text).hasMessageStartingWith("unterminated");
            }
        }
        assertThat(trees).isGreaterThan(500);
    }

    private static String mutate(String seed, List<String> words, Random random) {
        List<String> tokens = new ArrayList<>(List.of(seed.split(" ")));
        for (int edits = 1 + random.nextInt(3); edits > 0; edits--) {
            int at = random.nextInt(tokens.size());
            String word = words.get(random.nextInt(words.size()));
            switch (random.nextInt(4)) {
                case 0 -> tokens.add(at, word);
                case 1 -> tokens.set(at, word);
                case 2 -> tokens.set(at, "");
                default -> tokens.set(at, word.substring(random.nextInt(word.length())));
            }
        }
        String text = String.join(" ", tokens);
        return random.nextInt(5) == 0 ? text.substring(0, random.nextInt(text.length())) : text;
    }
}
