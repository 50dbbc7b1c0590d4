package dev.cleave.execute.copy;

import static java.util.stream.Collectors.joining;

import dev.cleave.node.NodeSql;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import dev.cleave.sql.Quote;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the texts of one type as the client's session does. What the router cannot read for certain, home reads, a batch
 * at a time. For local times home only tells the offset of each day, so that a long load seldom has to ask.
 */
final class Spellings {
    /** Is told what a text means. */
    interface Listener {
        /**
         * Takes the meaning.
         *
         * @param value null if the text is invalid
         * @param lastingText if the text reads the clock, one that means this value at any time and on any node
         */
        void hear(@Nullable KeyValue value, @Nullable String lastingText);
    }

    private static final Pattern READS_CLOCK = Pattern.compile("(?i)now|today|tomorrow|yesterday");

    /** A block, since only that can pass over invalid values; a setting carries its result out. */
    private static final String PARSE = """
            DECLARE
              fields pg_catalog.text[] := %2$s;
              field pg_catalog.text;
              parsed %1$s[];
            BEGIN
              BEGIN
                parsed := fields::%1$s[];
              EXCEPTION WHEN data_exception THEN
                FOREACH field IN ARRAY fields LOOP
                  BEGIN
                    parsed := pg_catalog.array_append(parsed, field::%1$s);
                  EXCEPTION WHEN data_exception THEN
                    parsed := pg_catalog.array_append(parsed, NULL);
                  END;
                END LOOP;
              END;
              PERFORM pg_catalog.set_config('cleave.copy_keys', pg_catalog.to_json(parsed)::pg_catalog.text, true);
            END""";

    /** JSON writes dates and times in a way that reads the same under any settings. */
    private static final String FETCH = """
            SELECT v, %s
            FROM pg_catalog.json_array_elements_text(pg_catalog.current_setting('cleave.copy_keys')::pg_catalog.json) v""";

    private record LocalTime(String text, long micros, Listener listener) {}

    private final KeyType type;
    private final NodeSql home;
    private final DayOffsets offsets = new DayOffsets();
    private final List<LocalTime> onUnknownDays = new ArrayList<>();
    private final Map<String, List<Listener>> unread = new LinkedHashMap<>();
    private boolean expectsLocalTime;

    Spellings(KeyType type, NodeSql home) {
        this.type = type;
        this.home = home;
    }

    /** The listener hears at once, or else in {@link #settle}. Hot. */
    void read(String text, Listener listener) {
        if (expectsLocalTime && readsAsLocalTime(text, listener)) {
            return;
        }
        KeyValue value = type.readText(text);
        if (value != null) {
            expectsLocalTime = false;
            listener.hear(value, null);
        } else if (!expectsLocalTime && type == KeyType.TIMESTAMPTZ && readsAsLocalTime(text, listener)) {
            expectsLocalTime = true;
        } else {
            leaveToHome(text, listener);
        }
    }

    /** Only a time that has no zone of its own can be given one. */
    private boolean readsAsLocalTime(String text, Listener listener) {
        if (!(type.readText(text + " Z") instanceof KeyValue.Whole local)) {
            return false;
        } else if (offsets.knowsDayOf(local.value())) {
            resolve(new LocalTime(text, local.value(), listener));
        } else {
            onUnknownDays.add(new LocalTime(text, local.value(), listener));
        }
        return true;
    }

    private void resolve(LocalTime time) {
        KeyValue instant = offsets.instantOf(time.micros());
        if (instant != null) {
            time.listener().hear(instant, null);
        } else {
            leaveToHome(time.text(), time.listener());
        }
    }

    private void leaveToHome(String text, Listener listener) {
        unread.computeIfAbsent(text, absent -> new ArrayList<>()).add(listener);
    }

    /** Asks home about all that is still open. */
    void settle() {
        if (!onUnknownDays.isEmpty()) {
            offsets.learn(onUnknownDays.stream().map(LocalTime::micros).toList(), this::leaveToHome);
            askHome();
            onUnknownDays.forEach(this::resolve);
            onUnknownDays.clear();
        }
        askHome();
    }

    private void askHome() {
        if (unread.isEmpty()) {
            return;
        }
        String fields = unread.keySet().stream().map(Quote::literal).collect(joining(",", "ARRAY[", "]"));
        String block = "DO " + Quote.literal(PARSE.formatted(type.sqlName(), fields));
        Iterator<List<@Nullable String>> answers = home.rows(
                        block + "; " + FETCH.formatted(type.hexSql("v::" + type.sqlName())))
                .iterator();
        unread.forEach((text, listeners) -> {
            List<@Nullable String> answer = answers.next();
            KeyValue value = answer.get(1) == null ? null : type.readHex(answer.get(1));
            String lastingText = READS_CLOCK.matcher(text).find() ? answer.get(0) : null;
            listeners.forEach(listener -> listener.hear(value, lastingText));
        });
        unread.clear();
    }
}
