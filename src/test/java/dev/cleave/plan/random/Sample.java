package dev.cleave.plan.random;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.testing.Wire;
import dev.cleave.wire.Formats;
import dev.cleave.wire.Frontend.Target;
import dev.cleave.wire.Values;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;

/**
 * A statement, and how it is sent.
 *
 * @param ordered whether the order of its rows is part of the answer
 * @param targets the tables that it writes
 */
record Sample(String sql, Protocol protocol, List<Integer> parameters, boolean ordered, List<String> targets) {
    private static final Pattern CONSTANT = Pattern.compile("#(\\d)");
    private static final int INT4 = 23;

    enum Protocol {
        SIMPLE,
        TEXT,
        BINARY
    }

    static Sample of(Dice dice) {
        Scheme scheme = dice.pick(List.of(Scheme.values()));
        Protocol protocol = dice.pick(List.of(Protocol.values()));
        int depth = dice.pick(List.of(0, 1, 1, 1, 2, 2));
        Queries queries = new Queries(dice, scheme);
        Writes writes = new Writes(dice, scheme, queries);
        boolean write = dice.oneIn(4);
        boolean ordered = !write && dice.oneIn(3);
        String sql = dice.part(() -> write ? writes.statement(Math.max(1, depth)) : queries.outermost(depth));
        if (ordered) {
            sql += queries.order() + (sql.contains(" AS fifth") ? ", 5" : "") + (dice.oneIn(3) ? "" : queries.page());
        }
        List<Integer> parameters = new ArrayList<>();
        sql = CONSTANT.matcher(sql).replaceAll(constant -> {
            Integer value = Integer.valueOf(constant.group(1));
            if (protocol == Protocol.SIMPLE || value % 3 == 0) {
                return value.toString();
            }
            if (!parameters.contains(value)) {
                parameters.add(value);
            }
            return "\\$" + (parameters.indexOf(value) + 1);
        });
        return new Sample(sql, protocol, parameters, ordered, writes.targets);
    }

    Sample explained() {
        return new Sample("EXPLAIN " + sql, protocol, parameters, true, List.of());
    }

    /** A write is followed by a look at its tables, and rolled back. */
    void send(Wire wire) {
        if (targets.isEmpty()) {
            sendAlone(wire);
        } else {
            sendAlone(wire.query("BEGIN"));
            targets.forEach(table -> wire.query("TABLE " + table));
            wire.query("ROLLBACK");
        }
        wire.send();
    }

    /** The answers, without what PostgreSQL leaves open: the order of rows, and how far a statement got before it failed. */
    List<String> receive(Wire wire) {
        List<String> lines = new ArrayList<>();
        int start = 0;
        int firstRow = 0;
        for (String line : wire.answers()) {
            if (line.startsWith("error ")) {
                lines.subList(start, lines.size()).clear();
            } else if (!line.startsWith("row ") && !ordered) {
                Collections.sort(lines.subList(firstRow, lines.size()));
            }
            lines.add(line);
            firstRow = line.startsWith("row ") ? firstRow : lines.size();
            start = line.startsWith("ready ") ? lines.size() : start;
        }
        return lines;
    }

    @Override
    public String toString() {
        return sql + (protocol == Protocol.SIMPLE ? "" : " -- " + protocol + " " + parameters);
    }

    private void sendAlone(Wire wire) {
        if (protocol == Protocol.SIMPLE) {
            wire.query(sql);
            return;
        }
        Formats formats = protocol == Protocol.BINARY ? Formats.BINARY : Formats.TEXT;
        byte[][] values = parameters.stream().map(this::encode).toArray(byte[][]::new);
        wire.parse("", sql, parameters.stream().mapToInt(value -> INT4).toArray())
                .bind("", "", new Values(formats, values), formats)
                .describe(Target.PORTAL, "")
                .execute("", 0)
                .sync();
    }

    private byte[] encode(int value) {
        return protocol == Protocol.BINARY
                ? ByteBuffer.allocate(Integer.BYTES).putInt(value).array()
                : Integer.toString(value).getBytes(UTF_8);
    }
}
