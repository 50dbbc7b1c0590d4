package dev.cleave.admin;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.cleave.partition.Position;
import java.math.BigDecimal;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** What a procedure has left for the router to do. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
@JsonSubTypes({
    @JsonSubTypes.Type(value = Request.Declare.class, name = "declare"),
    @JsonSubTypes.Type(value = Request.Forget.class, name = "forget"),
    @JsonSubTypes.Type(value = Request.Reshape.class, name = "reshape"),
    @JsonSubTypes.Type(value = Request.Index.class, name = "index"),
    @JsonSubTypes.Type(value = Request.AddNode.class, name = "add_node"),
    @JsonSubTypes.Type(value = Request.Relocate.class, name = "relocate"),
    @JsonSubTypes.Type(value = Request.RemoveNode.class, name = "remove_node"),
    @JsonSubTypes.Type(value = Request.Move.class, name = "move"),
    @JsonSubTypes.Type(value = Request.Split.class, name = "split_partition"),
    @JsonSubTypes.Type(value = Request.Merge.class, name = "merge_partitions"),
    @JsonSubTypes.Type(value = Request.Drop.class, name = "drop_partitions_before"),
    @JsonSubTypes.Type(value = Request.Message.class, name = "message"),
    @JsonSubTypes.Type(value = Request.Counter.class, name = "counter"),
    @JsonSubTypes.Type(value = Request.Mark.class, name = "restore_point"),
    @JsonSubTypes.Type(value = Request.Cancel.class, name = "cancel")
})
sealed interface Request {
    /** Tell the other nodes of the keyspaces and, unless it is 0, of the table with this OID. */
    record Declare(long table) implements Request {}

    /** Have the other nodes forget a table's shape. The text is from {@code cleave.farewell}. */
    record Forget(String farewell) implements Request {}

    /** Wait for this row of {@code cleave.reshape}. */
    record Reshape(long id) implements Request {}

    /** Wait for the global index on these columns, whose numbers are given as the text of an array. */
    record Index(long table, String columns) implements Request {}

    record AddNode(
            String name,
            String url,
            BigDecimal weight,
            @Nullable String zone) implements Request {
        @Override
        public String toString() {
            return "add_node " + name;
        }
    }

    record Relocate(String name, String url) implements Request {
        @Override
        public String toString() {
            return "alter_node " + name;
        }
    }

    record RemoveNode(String name) implements Request {}

    /** Place one key, or drain one node, or else balance them all, by size or by load. */
    record Move(@Nullable Key key, @Nullable String drained, boolean byLoad, Pace pace) implements Request {}

    /**
     * A call that concerns the key at a position.
     *
     * @param stem the position without the NULLs that end an ordered key
     * @param target null for {@code release_key}
     */
    record Key(
            String routine,
            String keyspace,
            Position position,
            Position stem,
            @Nullable String target) {}

    /**
     * How moves are made, and whether the caller waits for them.
     *
     * @param maxRate bytes a second; null for no limit
     */
    record Pace(boolean waits, @Nullable Long maxRate, int parallel) {}

    /** Split at the position, or at the median of the partition that holds it, or else of the largest. */
    record Split(String keyspace, @Nullable Position position, boolean atMedian) implements Request {}

    record Merge(
            String keyspace, Position position, @Nullable Long maxRate) implements Request {}

    /** Drop the partitions that end at or before the position. */
    record Drop(String keyspace, Position position) implements Request {}

    /** Retry or drop a message of the outbox. */
    record Message(String node, UUID id, boolean again) implements Request {}

    /** Have the other nodes keep a counter as home does, or drop it if it has no ways. */
    record Counter(String packedName, int id, @Nullable Integer ways) implements Request {}

    /** Mark a restore point on every node. */
    record Mark(String name) implements Request {}

    /** Wait until these moves, given as the text of an array, have been given up. */
    record Cancel(String moves) implements Request {}
}
