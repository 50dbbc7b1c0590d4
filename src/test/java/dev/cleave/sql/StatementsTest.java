package dev.cleave.sql;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StatementsTest {
    @Test
    void cutsOnlyAtSemicolonsThatEndAStatement() {
        String function = "create or replace function f() returns int begin atomic "
                + "select case when true then 1 end; select 1 as end; end";
        String rule = "create rule r as on insert to t do (notify a; notify b)";
        String text = ";select ';' -- ;\n;; " + function + ";" + rule + "; create procedure p() begin atomic end; end";
        assertThat(Statements.parse(text, true))
                .extracting(Statement::text)
                .containsExactly("select ';'", function, rule, "create procedure p() begin atomic end", "end");
        assertThat(Statements.parse(" -- nothing", true)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " -> ", quoteCharacter = '`', textBlock = """
            begin work read only, isolation level repeatable read -> Begin[isolation=repeatable read, hasModes=true, tag=BEGIN]
            start transaction -> Begin[isolation=null, hasModes=false, tag=START TRANSACTION]
            end and chain -> Commit[chain=true]
            abort transaction and no chain -> Rollback[chain=false]
            rollback work to savepoint "A" -> RollbackTo[name=A]
            release savepoint -> Release[name=savepoint]
            set local transaction_isolation = 'Serializable' -> SetTransaction[isolation=serializable]
            set transaction read only -> SetTransaction[isolation=null]
            set constraints all deferred -> SetConstraints[]
            set session "App".x to default -> Set[names=[app.x], local=false, toDefault=true]
            set local time zone 'UTC' -> Set[names=[timezone], local=true, toDefault=false]
            set session session authorization u -> Set[names=[session_authorization], local=false, toDefault=false]
            set session characteristics as transaction read only -> Set[names=[default_transaction_read_only], local=false, toDefault=false]
            set schema 's' -> Set[names=[search_path], local=false, toDefault=false]
            set local.x = 1 -> Set[names=[local.x], local=false, toDefault=false]
            reset role -> Set[names=[role], local=false, toDefault=true]
            reset all -> ResetAll[]
            discard temporary -> Discard[what=TEMP]
            execute p(1 + 2, (3)) -> Execute[name=p, argumentTexts=[1 + 2, (3)]]
            deallocate prepare all -> Deallocate[name=null]
            deallocate prepare -> Deallocate[name=prepare]
            move backward 2 in c -> Fetch[name=c]
            do $$x$$ language plperl -> Do[language=plperl, body=x]
            prepare transaction 'x' -> Utility[]
            create table t (a int generated always as (1) stored) -> Utility[]
            """)
    void readsCommands(String sql, String expected) {
        assertThat(Trees.statement(sql).toString().replace("text=" + sql, "").replace("[, ", "["))
                .isEqualTo(expected);
    }

    @Test
    void givesAnInnerStatementItsOwnText() {
        var explain = (Statement.Explain) Trees.statement(" explain (analyze off, format json) (select 1)");
        assertThat(explain.prefix()).isEqualTo("explain (analyze off, format json) ");
        assertThat(explain.analyze() || explain.isText()).isFalse();
        assertThat(explain.inner()).isEqualTo(Trees.statement("(select 1)"));
        var prepare = (Statement.Prepare) Trees.statement("prepare p (numeric(3, 1), int[]) as select $1");
        assertThat(prepare.typeTexts()).containsExactly("numeric(3, 1)", "int[]");
        assertThat(prepare.inner()).isEqualTo(Trees.statement("select $1"));
    }

    @Test
    void findsTheTableThatAQueryMakes() {
        var into = (Statement.CreateAs) Trees.statement("select 1 into temp table x union select 2");
        assertThat(into.into().of(into.text())).isEqualTo("into temp table x");
        assertThat(into.temporary()).isTrue();
        var view = (Statement.CreateAs) Trees.statement("create materialized view v (a) as select 1 with no data");
        assertThat(view.query().span().of(view.text())).isEqualTo("select 1");
        assertThat(view.withData()).isFalse();
    }

    @Test
    void readsBothSpellingsOfCopyAlike() {
        var old = (Statement.Copy) Trees.statement("copy t (a) from stdin csv header null as 'x' force not null a");
        var current = (Statement.Copy)
                Trees.statement("copy t (a) from stdin with (format csv, header, null 'x', force_not_null (a))");
        assertThat(old.options()).hasSize(4).isEqualTo(current.options());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "selct 1",
                "select 1 = 2 = 3",
                "select (1",
                "select 1 from",
                "commit now",
                "begin read only,",
                "discard",
                "drop table \"\"",
                "select 1 \\g"
            })
    void doesNotGuess(String sql) {
        assertThat(Trees.statement(sql)).isInstanceOf(Statement.Unparsed.class);
    }
}
