package dev.cleave.sql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TreeTest {
    private static String shape(Syntax node, String text) {
        String label;
        if (node instanceof Expr.Operator operator) {
            label = operator.name();
        } else if (node instanceof Expr.Call call) {
            label = call.name().last();
        } else if (node instanceof Expr.Cast cast) {
            label = "::" + cast.type().name().last();
        } else if (node instanceof Expr.Other other) {
            label = other.form().name();
        } else if (node instanceof Expr.Subquery subquery) {
            return subquery.kind().name();
        } else if (node instanceof From.Join join) {
            label = join.kind().name();
        } else if (node instanceof Query.SetOperation operation) {
            label = operation.kind().name();
        } else {
            return node.span().of(text);
        }
        return node.children().stream().map(child -> shape(child, text)).collect(joining(" ", label + "[", "]"));
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " -> ", quoteCharacter = '`', textBlock = """
            a or b and not c = d or e -> OR[a AND[b NOT[=[c d]]] e]
            a = b is null -> IS NULL[=[a b]]
            a is distinct from b = c -> IS DISTINCT FROM[a =[b c]]
            a between 1 and 2 and b -> AND[BETWEEN[a 1 2] b]
            a = b not in (1, 2) -> =[a NOT IN[b 1 2]]
            a || b + c like d escape e -> LIKE[||[a +[b c]] d e]
            a - b - c + d * e ^ f -> +[-[a b c] *[d ^[e f]]]
            -2 ^ 2 -> ^[-2 2]
            -1::int -> -[::int4[1]]
            @ a + b || c -> ||[@[+[a b]] c]
            a + not b = c -> +[a NOT[=[b c]]]
            a at time zone b collate c + d -> +[timezone[a COLLATE[b]] d]
            a || b || any(c) -> || ANY[||[a b] c]
            a = any((select b)) -> = ANY[a ROWS]
            a in ((select 1), 2) -> IN[a SCALAR 2]
            a in ((select 1) union select 2) -> IN[a ROWS]
            ((select 1) + 1) -> +[SCALAR 1]
            a operator(s.=) b -> s.=[a b]
            time + time with time zone '1:00' -> +[time ::timetz['1:00']]
            (a).b[1:2] -> SUBSCRIPT[FIELD[a] 1 2]
            current_timestamp(2) - localtime -> -[current_timestamp[2] localtime[]]
            trim(leading from a) -> ltrim[a]
            json_value(a, b passing c as d returning numeric(3, 1) default e on error) -> json_value[a b c e]
            """)
    void groupsAsPostgresDoes(String text, String expected) {
        assertThat(shape(Statements.parseExpression(text, true), text)).isEqualTo(expected);
    }

    @Test
    void nestsJoinsAndSetOperations() {
        String joins = "select from a left join b join c on x on y cross join d";
        From item = ((Query.Select) Trees.query(joins)).from().item();
        assertThat(shape(item, joins)).isEqualTo("CROSS[LEFT[a INNER[b c x] y] d]");
        String sets = "table a union table b union table c intersect table d union all table e";
        assertThat(shape(Trees.query(sets), sets))
                .isEqualTo("UNION[UNION[table a table b INTERSECT[table c table d]] table e]");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " -> ", quoteCharacter = '`', textBlock = """
            t.a::int -> a
            1::double precision -> float8
            a + 1 -> ?column?
            1 and -> and
            case when a then b else c end -> c
            case when a then b end::text -> text
            (select max(a) from t) -> max
            (a).b[1] collate "C" -> b
            exists (select) -> exists
            trim(a) -> btrim
            """)
    void namesColumns(String item, String name) {
        Query.Select select = (Query.Select) Trees.query("select " + item + " from t");
        assertThat(ColumnNames.of(select.items().item())).isEqualTo(name);
    }

    @Test
    void withQueriesHideTablesOnlyWhereTheyAreInScope() {
        Query query = Trees.query("with a as (table a), b as (table a) update b set x = (table b) from s.a, a, c");
        assertThat(Relations.of(query).stream().map(table -> table.name().toString()))
                .containsExactly("a", "b", "s.a", "c");
    }

    @Test
    void splicesAtPresentAndAbsentClauses() {
        Statement.Dml dml = (Statement.Dml) Trees.statement(" /* c */ select (a), b from t -- d\n order by 1 limit 5;");
        Query.Select select = (Query.Select) dml.tree();
        Splice splice = new Splice(dml.text())
                .replace(select.tail().limit().item().span(), "dropped")
                .replace(select.tail().limit().span(), "limit 9")
                .insert(select.where().span().start(), " where x")
                .replace(select.items().item().span(), "z");
        assertThat(splice.apply()).isEqualTo("select z, b from t where x -- d\n order by 1 limit 9");
        assertThat(splice.apply(select.items().span())).isEqualTo("z, b");
    }
}
