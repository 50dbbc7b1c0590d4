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
 * @param after what shows its effects. If there is any, it all runs in a transaction that is rolled back.
 * @param restricted whether it runs as a role that row-level security applies to
 */
record Sample(
        String sql,
        Protocol protocol,
        List<Integer> parameters,
        boolean write,
        boolean ordered,
        List<String> after,
        boolean restricted) {
    private static final Pattern CONSTANT = Pattern.compile("#(\\d)");
    private static final int INT4 = 23;

    enum Protocol {
        SIMPLE,
        TEXT,
        BINARY,
        /** In text, and the server must infer the types. */
        UNTYPED
    }

    static Sample of(Dice dice) {
        Scheme scheme = dice.pick(List.of(Scheme.values()));
        Protocol protocol = dice.pick(List.of(Protocol.values()));
        int depth = dice.pick(List.of(0, 1, 1, 1, 2, 2));
        Queries queries = new Queries(dice, scheme);
        int kind = dice.roll(40);
        if (kind >= 30) {
            Writes writes = new Writes(dice, scheme, queries);
            String write = dice.part(() -> writes.statement(Math.max(1, depth)));
            List<String> tables = writes.targets.stream().map("TABLE "::concat).toList();
            return new Sample(write, protocol, List.of(), true, false, tables, false).withParameters();
        }
        boolean ordered = kind == 29 || dice.oneIn(3);
        String read = dice.part(() -> kind == 29 ? queries.locking(depth) : queries.outermost(depth));
        if (ordered && kind != 29) {
            read += queries.order() + (read.contains(" AS fifth") ? ", 5" : "") + (dice.oneIn(3) ? "" : queries.page());
        }
        String sql = read;
        List<String> after = List.of();
        if (kind == 28) {
            sql = "DECLARE c CURSOR FOR " + read;
            after = List.of("FETCH ALL c");
        } else if (kind == 27) {
            sql = "COPY (" + read + ") TO STDOUT";
            protocol = Protocol.SIMPLE;
        }
        return new Sample(sql, protocol, List.of(), false, ordered, after, kind >= 24 && kind < 27).withParameters();
    }

    Sample explained() {
        return new Sample("EXPLAIN " + sql, protocol, parameters, false, true, List.of(), restricted);
    }

    void send(Wire wire) {
        if (after.isEmpty() && !restricted) {
            sendAlone(wire);
        } else {
            sendAlone(wire.query(restricted ? "BEGIN; SET LOCAL ROLE reader" : "BEGIN"));
            after.forEach(wire::query);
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
            boolean row = line.startsWith("row ") || line.startsWith("d ");
            if (line.startsWith("error ")) {
                lines.subList(start, lines.size()).clear();
            } else if (!row && !ordered) {
                Collections.sort(lines.subList(firstRow, lines.size()));
            }
            lines.add(line);
            firstRow = row ? firstRow : lines.size();
            start = line.startsWith("ready ") ? lines.size() : start;
        }
        return lines;
    }

    @Override
    public String toString() {
        return sql
                + (protocol == Protocol.SIMPLE ? "" : " -- " + protocol + " " + parameters)
                + (restricted ? " -- as reader" : "");
    }

    /** Most of the marked constants become parameters, one for each value. */
    private Sample withParameters() {
        List<Integer> values = new ArrayList<>();
        String text = CONSTANT.matcher(sql).replaceAll(constant -> {
            Integer value = Integer.valueOf(constant.group(1));
            if (protocol == Protocol.SIMPLE || value % 3 == 0) {
                return value.toString();
            }
            if (!values.contains(value)) {
                values.add(value);
            }
            return "\\$" + (values.indexOf(value) + 1);
        });
        return new Sample(text, protocol, values, write, ordered, after, restricted);
    }

    private void sendAlone(Wire wire) {
        if (protocol == Protocol.SIMPLE) {
            wire.query(sql);
            return;
        }
        Formats formats = protocol == Protocol.BINARY ? Formats.BINARY : Formats.TEXT;
        byte[][] values = parameters.stream().map(this::encode).toArray(byte[][]::new);
        wire.parse(
                        "",
                        sql,
                        parameters.stream()
                                .mapToInt(value -> protocol == Protocol.UNTYPED ? 0 : INT4)
                                .toArray())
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
