package dev.cleave.sql;

import dev.cleave.sql.Statement.Discard;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Transaction control and settings. The router answers some of these itself, so their grammar is exact. */
final class SessionCommands {
    private static final List<String> TRANSACTION_SETTINGS =
            List.of("transaction_isolation", "transaction_read_only", "transaction_deferrable");

    /** @param settings those that the modes stand for */
    private record Modes(@Nullable String isolation, List<String> settings) {}

    private SessionCommands() {}

    static Statement transactionControl(Tokens in) {
        String text = in.text();
        String command = in.next().value();
        if (command.equals("savepoint")) {
            return new Statement.Savepoint(text, in.identifier());
        } else if (command.equals("release")) {
            return new Statement.Release(text, savepoint(in));
        } else if (command.equals("start")) {
            in.expect("transaction");
            return begin(in, "START TRANSACTION");
        }
        in.acceptAny("work", "transaction");
        if (command.equals("begin")) {
            return begin(in, "BEGIN");
        } else if (command.equals("rollback") && in.accept("to")) {
            return new Statement.RollbackTo(text, savepoint(in));
        }
        boolean chain = !in.atEnd() && !in.accept("and", "no", "chain") && in.accept("and", "chain");
        return command.equals("commit") || command.equals("end")
                ? new Statement.Commit(text, chain)
                : new Statement.Rollback(text, chain);
    }

    private static String savepoint(Tokens in) {
        if (in.peek(1).isName()) {
            in.expect("savepoint");
        }
        return in.identifier();
    }

    private static Statement begin(Tokens in, String tag) {
        boolean hasModes = !in.atEnd();
        return new Statement.Begin(in.text(), hasModes ? modes(in).isolation() : null, hasModes, tag);
    }

    private static Modes modes(Tokens in) {
        String isolation = null;
        List<String> settings = new ArrayList<>();
        do {
            if (in.accept("isolation", "level")) {
                int mark = in.mark();
                in.require(in.accept("serializable")
                        || in.accept("repeatable", "read")
                        || in.accept("read", "committed")
                        || in.accept("read", "uncommitted"));
                Tokens words = in.since(mark);
                isolation = (words.peek().value() + ' ' + words.peek(1).value()).strip();
                settings.add("transaction_isolation");
            } else if (in.accept("read", "only") || in.accept("read", "write")) {
                settings.add("transaction_read_only");
            } else {
                in.require(in.accept("deferrable") || in.accept("not", "deferrable"));
                settings.add("transaction_deferrable");
            }
        } while (in.accept(",") || !in.atEnd());
        return new Modes(isolation, settings);
    }

    static Statement setting(Tokens in) {
        return switch (in.next().value()) {
            case "set" -> set(in);
            case "reset" -> in.accept("all") ? new Statement.ResetAll(in.text()) : reset(in);
            case "discard" -> new Discard(in.text(), discarded(in));
            default -> {
                in.require(!in.rest().atEnd());
                yield new Statement.Show(in.text());
            }
        };
    }

    private static Discard.What discarded(Tokens in) {
        if (in.accept("all")) {
            return Discard.What.ALL;
        } else if (in.accept("plans")) {
            return Discard.What.PLANS;
        } else if (in.accept("sequences")) {
            return Discard.What.SEQUENCES;
        }
        in.require(in.acceptAny("temp", "temporary"));
        return Discard.What.TEMP;
    }

    private static Statement reset(Tokens in) {
        String name = in.accept("transaction", "isolation", "level") ? "transaction_isolation" : spelledOut(in);
        return change(in, name != null ? name : settingName(in), false, true, null);
    }

    private static Statement set(Tokens in) {
        boolean local = !atSettingName(in) && in.accept("local");
        if (!local
                && !atSettingName(in)
                && !in.peek(1).is("authorization")
                && !in.peek(1).is("characteristics")) {
            in.accept("session");
        }
        String name;
        if (atSettingName(in)) {
            name = settingName(in);
            if (in.accept("from", "current")) {
                return change(in, name, local, false, null);
            }
            in.require(in.acceptAny("=", "to"));
        } else if (in.accept("constraints")) {
            in.rest();
            return new Statement.SetConstraints(in.text());
        } else if (in.accept("transaction", "snapshot")) {
            in.rest();
            return new Statement.Utility(in.text());
        } else if (in.accept("transaction")) {
            return new Statement.SetTransaction(in.text(), modes(in).isolation());
        } else if (in.accept("session", "characteristics", "as", "transaction")) {
            List<String> names = modes(in).settings().stream()
                    .distinct()
                    .map("default_"::concat)
                    .toList();
            return new Statement.Set(in.text(), names, local, false);
        } else {
            name = spelledOutForSet(in);
        }
        Tokens value = in.rest();
        boolean toDefault = value.atEnd() || value.at("default") || (name.equals("timezone") && value.at("local"));
        return change(
                in, name, local, toDefault, toDefault ? null : value.peek().value());
    }

    /** Whether a word that might be a keyword is, by what follows it, the name of a setting. */
    private static boolean atSettingName(Tokens in) {
        Token following = in.peek(1);
        return following.is("=") || following.is("to") || following.is(".") || following.is("from");
    }

    private static String settingName(Tokens in) {
        return Lexer.fold(in.name().toString());
    }

    private static @Nullable String spelledOut(Tokens in) {
        return in.accept("time", "zone")
                ? "timezone"
                : in.accept("session", "authorization") ? "session_authorization" : null;
    }

    private static String spelledOutForSet(Tokens in) {
        String name = spelledOut(in);
        if (name != null) {
            return name;
        } else if (in.accept("xml", "option")) {
            return "xmloption";
        } else if (in.accept("schema")) {
            return "search_path";
        } else if (in.accept("names")) {
            return "client_encoding";
        }
        in.expect("role");
        return "role";
    }

    private static Statement change(Tokens in, String name, boolean local, boolean toDefault, @Nullable String value) {
        if (!TRANSACTION_SETTINGS.contains(name)) {
            return new Statement.Set(in.text(), List.of(name), local, toDefault);
        }
        boolean isolation = name.equals("transaction_isolation");
        return new Statement.SetTransaction(in.text(), isolation && value != null ? Lexer.fold(value) : null);
    }
}
