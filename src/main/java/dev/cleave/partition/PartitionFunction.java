package dev.cleave.partition;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * From a key to its position. A keyspace's function never changes.
 *
 * @param types of the key's columns
 */
public record PartitionFunction(List<KeyType> types, Scheme scheme) {
    public PartitionFunction {
        types = List.copyOf(types);
    }

    public static PartitionFunction hash(KeyType... types) {
        return new PartitionFunction(List.of(types), new Scheme.Hash(false));
    }

    /** Null for a key that no row can have: one whose first column is in no group of a list. */
    public @Nullable Position positionOf(List<KeyValue> key) {
        if (scheme instanceof Scheme.Listed list) {
            Integer group = list.groups().get(key.get(0));
            Position rest = group == null ? null : inside().positionOf(insideOf(key));
            return group == null || rest == null
                    ? null
                    : Position.ofIndex(group).then(rest);
        } else if (scheme instanceof Scheme.Range range) {
            Position position =
                    range.salt() > 1 ? Position.ofIndex(Math.floorMod(tokenOf(key), range.salt())) : Position.START;
            for (KeyValue column : key) {
                position = position.then(column.ordered());
            }
            return position;
        }
        return Position.ofToken(tokenOf(key));
    }

    /** The owner of {@link #positionOf}, found without making the position where that is a token. Hot. */
    public @Nullable String ownerOf(List<KeyValue> key, Placement placement) {
        if (scheme instanceof Scheme.Hashed) {
            return placement.ownerOf(tokenOf(key));
        }
        Position position = positionOf(key);
        return position == null ? null : placement.ownerOf(position);
    }

    /** The same for a key of one column, which a plain hash takes without a list around it. Hot. */
    public @Nullable String ownerOf(KeyValue key, Placement placement) {
        return scheme instanceof Scheme.Hashed hashed && !hashed.tags()
                ? placement.ownerOf(key.token(0))
                : ownerOf(List.of(key), placement);
    }

    /** The function that applies within one group of a list; for any other scheme, this one. */
    public PartitionFunction inside() {
        return scheme instanceof Scheme.Listed list ? new PartitionFunction(insideOf(types), list.inside()) : this;
    }

    /** Of a list's key, the columns that its inner scheme takes. */
    public static <T> List<T> insideOf(List<T> columns) {
        return columns.size() == 1 ? columns : columns.subList(1, columns.size());
    }

    private long tokenOf(List<KeyValue> key) {
        boolean tags = scheme instanceof Scheme.Hashed hashed && hashed.tags();
        long token = 0;
        for (int i = 0; i < key.size(); i++) {
            KeyValue column = key.get(i);
            token = tags && types.get(i) == KeyType.TEXT && column instanceof KeyValue.Bytes text
                    ? text.tag().token(token)
                    : column.token(token);
        }
        return token;
    }
}
