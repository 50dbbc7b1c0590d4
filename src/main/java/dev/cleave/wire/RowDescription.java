package dev.cleave.wire;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** The columns of a result. */
public record RowDescription(List<Column> columns) {
    /**
     * One column, as the protocol has it.
     *
     * @param name in the client's encoding
     * @param table the OID of the table that the column comes straight from, or 0
     */
    public record Column(byte[] name, int table, short number, int type, short size, int modifier, boolean binary) {
        Column in(boolean binary) {
            return new Column(name, table, number, type, size, modifier, binary);
        }
    }

    public static RowDescription read(byte[] body) {
        Body in = Body.of(body);
        List<Column> columns = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            columns.add(new Column(
                    in.string(), in.int32(), in.int16(), in.int32(), in.int16(), in.int32(), in.int16() == 1));
        }
        return new RowDescription(columns);
    }

    public int size() {
        return columns.size();
    }

    public RowDescription in(Formats formats) {
        return new RowDescription(IntStream.range(0, size())
                .mapToObj(index -> columns.get(index).in(formats.isBinary(index)))
                .toList());
    }

    public List<Integer> types() {
        return columns.stream().map(Column::type).toList();
    }
}
