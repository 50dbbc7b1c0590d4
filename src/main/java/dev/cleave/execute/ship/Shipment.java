package dev.cleave.execute.ship;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Cluster;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.Position;
import dev.cleave.plan.Plan;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.LongValue;
import dev.cleave.wire.RowDescription;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one input of a later step. Dealt rows make a lot for each node that gets some. Others make a lot for each
 * source, so that their order does not depend on which node was faster.
 */
public final class Shipment {
    /** PostgreSQL's largest message is 1 GB, of which the statement's other parts need a little. */
    static final long MAX_BYTES = 1000L << 20;

    /** PostgreSQL's largest array. */
    private static final long MAX_ROWS = (1 << 27) - 1;

    private static final int ALL_BUFFERS = 4 << 20;
    private static final int SMALLEST_PIECE = 1024;
    private static final int ARRAY_HEADER = 20;

    private final Spool spool;
    private final Cluster cluster;
    private final @Nullable Keyspace keyspace;
    private final List<@Nullable Lot> bySource = new ArrayList<>();
    private final Map<String, Lot> byOwner = new HashMap<>();
    private List<Integer> elementTypes = List.of();

    private Shipment(Spool spool, Cluster cluster, @Nullable Keyspace keyspace) {
        this.spool = spool;
        this.cluster = cluster;
        this.keyspace = keyspace;
    }

    /** An empty one, for an input of a {@link Plan.Finish}. */
    public static Shipment of(Plan input, Spool spool, Cluster cluster) {
        return new Shipment(spool, cluster, input instanceof Plan.Deal deal ? deal.keyspace() : null);
    }

    /** Takes the rows, in binary, of one more source. */
    public Consumer<byte[]> newSource() {
        Keyspace dealtBy = keyspace;
        if (dealtBy != null) {
            return row -> deal(row, dealtBy);
        }
        int source = bySource.size();
        bySource.add(null);
        return row -> gather(row, source);
    }

    /** After the last row of all sources. */
    public void seal(@Nullable RowDescription columns) {
        List<Integer> types = columns == null ? List.of() : columns.types();
        elementTypes = types.subList(keyspace == null ? 0 : 1, types.size());
        Stream.concat(gathered(), byOwner.values().stream()).forEach(Lot::seal);
    }

    int width() {
        return elementTypes.size();
    }

    int arrayType(int column) {
        int element = elementTypes.get(column);
        int type = cluster.schema().arrayTypeOf(element);
        if (type == 0) {
            throw SqlError.refusal(
                    "values of the type with OID " + Integer.toUnsignedString(element) + " cannot be gathered",
                    "Cast the column to text.");
        }
        return type;
    }

    LongValue array(String node, int column) {
        List<Lot> lots = (keyspace == null ? gathered() : Stream.ofNullable(byOwner.get(node))).toList();
        long rows = lots.stream().mapToLong(Lot::rows).sum();
        if (rows > MAX_ROWS) {
            throw tooMuchFor(node, MAX_ROWS + " rows");
        }
        long length = ARRAY_HEADER
                + lots.stream().mapToLong(lot -> lot.bytesOf(column)).sum();
        return new LongValue(length, out -> {
            // One dimension, which may hold NULLs and starts at 1.
            out.accept(ByteBuffer.allocate(ARRAY_HEADER)
                    .putInt(1)
                    .putInt(1)
                    .putInt(elementTypes.get(column))
                    .putInt((int) rows)
                    .putInt(1)
                    .flip());
            lots.forEach(lot -> lot.write(column, out));
        });
    }

    static SqlError tooMuchFor(String node, String limit) {
        return new SqlError(
                        SqlState.PROGRAM_LIMIT_EXCEEDED,
                        "cleave: node \"%s\" would be sent more than %s for one step, which PostgreSQL cannot take"
                                .formatted(node, limit))
                .withHint("Ship fewer rows or columns, or join on the shard key.");
    }

    private void gather(byte[] row, int source) {
        spool.countGathered(row.length);
        Lot lot = bySource.get(source);
        if (lot == null) {
            lot = newLot(DataRow.columns(row));
            bySource.set(source, lot);
        }
        lot.add(row, 2);
    }

    private void deal(byte[] row, Keyspace dealtBy) {
        int length = ByteBuffer.wrap(row).getInt(2);
        if (length < 0) {
            return;
        }
        int end = 6 + length;
        String owner = dealtBy.placement().ownerOf(Position.of(Arrays.copyOfRange(row, 6, end)));
        Lot lot = byOwner.get(owner);
        if (lot == null) {
            lot = newLot(DataRow.columns(row) - 1);
            byOwner.put(owner, lot);
        }
        lot.add(row, end);
        if (lot.bytes() > MAX_BYTES) {
            throw tooMuchFor(owner, MAX_BYTES + " bytes");
        }
    }

    private Lot newLot(int width) {
        int share = ALL_BUFFERS / (cluster.nodes().size() * Math.max(1, width));
        return new Lot(spool, width, Math.max(SMALLEST_PIECE, Math.min(share, Spool.LARGEST_PIECE)));
    }

    private Stream<Lot> gathered() {
        return bySource.stream().flatMap(Stream::ofNullable);
    }
}
