package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.execute.rows.Rows;
import dev.cleave.model.Keyspace;
import dev.cleave.model.Schema;
import dev.cleave.partition.Position;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.RowDescription;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rows of one input of a later step, as a binary array for each column. */
final class Shipment {
    private static final String EVERY_NODE = "";

    private final @Nullable Keyspace keyspace;
    private final List<Integer> elementTypes;
    private final int[] types;
    private final Map<String, Lot> lots = new HashMap<>();

    private Shipment(@Nullable Keyspace keyspace, List<Integer> elementTypes, Schema schema) {
        this.keyspace = keyspace;
        this.elementTypes = elementTypes;
        types = elementTypes.stream()
                .mapToInt(type -> arrayTypeOf(type, schema))
                .toArray();
    }

    /**
     * Reads rows that come in binary.
     *
     * @param keyspace by which they are dealt, if they are
     */
    static Shipment of(Rows rows, @Nullable Keyspace keyspace, Schema schema, Gathering gathering) {
        RowDescription description = rows.columns();
        List<Integer> types = description == null ? List.of() : description.types();
        Shipment shipment = new Shipment(keyspace, types.subList(keyspace == null ? 0 : 1, types.size()), schema);
        gathering.read(rows, shipment::add);
        return shipment;
    }

    int[] types() {
        return types;
    }

    byte[] array(String node, int column) {
        Lot lot = lotFor(keyspace == null ? EVERY_NODE : node);
        byte[] elements = lot.columns.get(column).toByteArray();
        // One dimension, which may hold NULLs and starts at 1.
        return ByteBuffer.allocate(20 + elements.length)
                .putInt(1)
                .putInt(1)
                .putInt(elementTypes.get(column))
                .putInt(lot.rows)
                .putInt(1)
                .put(elements)
                .array();
    }

    private void add(byte[] row) {
        ByteBuffer lengths = ByteBuffer.wrap(row);
        int at = DataRow.offsetOf(row, keyspace == null ? 0 : 1);
        if (keyspace != null && lengths.getInt(2) < 0) {
            return;
        }
        Lot lot = lotFor(
                keyspace == null
                        ? EVERY_NODE
                        : keyspace.placement()
                                .ownerOf(Position.ofHex(HexFormat.of().formatHex(row, 6, at))));
        // An array holds each element as a row does: a length, or -1, and the bytes.
        for (ByteArrayOutputStream column : lot.columns) {
            int size = 4 + Math.max(0, lengths.getInt(at));
            column.write(row, at, size);
            at += size;
        }
        lot.rows++;
    }

    private Lot lotFor(String node) {
        return lots.computeIfAbsent(node, absent -> new Lot(types.length));
    }

    private static int arrayTypeOf(int element, Schema schema) {
        int type = schema.arrayTypeOf(element);
        if (type == 0) {
            throw SqlError.refusal(
                    "values of the type with OID " + Integer.toUnsignedString(element) + " cannot be gathered",
                    "Cast the column to text.");
        }
        return type;
    }

    private static final class Lot {
        final List<ByteArrayOutputStream> columns;
        int rows;

        Lot(int width) {
            columns = Stream.generate(ByteArrayOutputStream::new).limit(width).toList();
        }
    }
}
