package dev.cleave.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.admin.clone.SchemaFingerprint;
import dev.cleave.testing.Programs;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestRouter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.commons.io.IOUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DumpedSchemaTest {
    private static final String MORE = """
            CREATE EXTENSION postgres_fdw;
            CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (dbname 'it''s');
            CREATE USER MAPPING FOR app SERVER far OPTIONS (user 'me');
            CREATE FOREIGN TABLE shop.remote (id int OPTIONS (column_name 'nr') NOT NULL) SERVER far OPTIONS (table_name 't');
            GRANT USAGE ON FOREIGN SERVER far TO app;
            CREATE TABLE "carriage\rreturn" (note text DEFAULT 'a\\\r' CHECK (note <> ':"DBNAME"'))""";

    private static final String OUTSIDE = """
            SELECT ARRAY(SELECT to_jsonb(r) - 'oid' FROM pg_authid r WHERE rolname !~ '^(cleave|postgres)' ORDER BY rolname),
              ARRAY(SELECT (roleid::regrole, member::regrole, admin_option)::text FROM pg_auth_members ORDER BY 1),
              ARRAY(SELECT (setrole::regrole, setconfig)::text FROM pg_db_role_setting ORDER BY 1),
              (SELECT (datdba::regrole, datacl) FROM pg_database WHERE datname = current_database()),
              (SELECT (srvoptions, srvacl, umoptions, ftoptions, attfdwoptions)
               FROM pg_foreign_server, pg_user_mapping, pg_foreign_table JOIN pg_attribute ON attrelid = ftrelid AND attnum = 1),
              ARRAY(SELECT p::text FROM shop.products p ORDER BY id), ARRAY(SELECT o::text FROM shop.orders o ORDER BY id),
              ARRAY(SELECT s::text FROM pg_sequences s WHERE schemaname <> 'cleave' ORDER BY 1)""";

    @Test
    void oneOfEverythingArrivesInOnePostgres(@TempDir Path folder) throws IOException {
        try (Server home = Servers.start();
                Server single = Servers.start()) {
            home.run(IOUtils.resourceToString("/dev/cleave/admin/clone/application.sql", UTF_8));
            home.run(MORE);
            Path file = folder.resolve("dump.sql");
            try (TestRouter router = new TestRouter(home.url(), UnaryOperator.identity())) {
                Run dump = Run.finish("dump", "--url", router.url().textWithPassword());
                assertThat(dump.code()).as(dump.err()).isZero();
                assertThat(dump.out()).doesNotContain("\r");
                Files.writeString(file, dump.out());

                home.run("CREATE OPERATOR FAMILY odd USING btree");
                Run refused = Run.finish("dump", "--url", router.url().textWithPassword());
                assertThat(refused.err()).contains("cannot write the definition of operator family public.odd");
                assertThat(refused.out()).isEmpty();
                home.run("DROP OPERATOR FAMILY odd USING btree");
            }
            Programs.Outcome restore = Programs.psql(single.url(), file);
            assertThat(restore.code()).as(restore.output()).isZero();

            assertThat(schemaOf(single)).containsExactlyInAnyOrderEntriesOf(schemaOf(home));
            assertThat(single.rows(OUTSIDE)).isEqualTo(home.rows(OUTSIDE));
        }
    }

    /** Without dropped columns, and without the one table whose columns a dump puts in another order. */
    private static Map<String, String> schemaOf(Server server) {
        Map<String, String> schema = SchemaFingerprint.of(server);
        assertThat(schema.remove("table shop.gadgets")).contains("INHERIT shop.things", "attislocal = false");
        schema.replaceAll((object, ddl) -> ddl.replaceAll("\"\\.+pg\\.dropped\\.\\d+\\.+\"", "gone")
                .replaceAll(
                        "gone integer,\\s+|DROP COLUMN gone, |; ALTER (TABLE ONLY|TYPE) \\S+ DROP \\w+ gone(?=;|$)",
                        ""));
        return schema;
    }
}
