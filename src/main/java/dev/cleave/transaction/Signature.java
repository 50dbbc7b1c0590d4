package dev.cleave.transaction;

import dev.cleave.sql.Quote;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The last notification of a client's transaction, which tells every router about those before it.
 *
 * @param sender the process id that the client was given
 * @param transaction the name under which other nodes have prepared, if any have
 */
public record Signature(int sender, @Nullable String transaction) {
    public static final String CHANNEL = "cleave_commit";

    private static final Pattern FORM = Pattern.compile("(\\d{1,10})(?: (.+))?", Pattern.DOTALL);

    /** Anybody can notify on the channel, so the payload may be anything. */
    public static Optional<Signature> parse(String payload) {
        Matcher parts = FORM.matcher(payload);
        return parts.matches()
                ? Optional.of(new Signature((int) Long.parseLong(parts.group(1)), parts.group(2)))
                : Optional.empty();
    }

    String sql() {
        return "NOTIFY " + CHANNEL + ", " + Quote.literal(sender + (transaction == null ? "" : " " + transaction));
    }
}
