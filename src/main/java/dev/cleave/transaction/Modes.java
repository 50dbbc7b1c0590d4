package dev.cleave.transaction;

import dev.cleave.node.Settings;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The modes with which a transaction starts, and to which an error takes it back. A chain hands them on.
 *
 * @param changes statements that follow the opening one
 * @param level null for the session's default
 */
record Modes(String opening, List<String> changes, @Nullable String level) {
    static final Modes DEFAULT = new Modes("BEGIN", List.of(), null);

    /** Its name in the journal, which no client can give. */
    static final String SAVEPOINT = "";

    /** Spells out what a bare BEGIN means under these settings. */
    static String beginWithDefaultsOf(Settings settings) {
        return "BEGIN ISOLATION LEVEL %s %s %s"
                .formatted(
                        settings.values().getOrDefault("default_transaction_isolation", "read committed"),
                        "on".equals(settings.get("default_transaction_read_only")) ? "READ ONLY" : "READ WRITE",
                        "on".equals(settings.get("default_transaction_deferrable")) ? "DEFERRABLE" : "NOT DEFERRABLE");
    }

    static boolean mayForbidWrites(String change) {
        return change.toLowerCase(Locale.ROOT).contains("only");
    }

    /** A commit across nodes writes, and READ ONLY can be left only by releasing a savepoint that came before it. */
    static void keepWayBack(Participants participants, Journal journal) {
        if (!journal.has(SAVEPOINT)) {
            participants.defer("SAVEPOINT cleave_could_write");
            journal.addSavepoint("SAVEPOINT cleave_could_write", SAVEPOINT);
        }
    }

    /** Before the commit. Deferred triggers run first, under the client's modes. */
    static void takeWayBack(Participants participants, Journal journal) {
        if (journal.has(SAVEPOINT)) {
            participants.run("SET CONSTRAINTS ALL IMMEDIATE; RELEASE cleave_could_write");
            journal.forget(SAVEPOINT);
        }
    }
}
