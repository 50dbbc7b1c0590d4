package dev.cleave.plan.keys;

/**
 * One column of a scan's key, as some place in the statement sees it.
 *
 * @param row is the same for the columns that certainly come from one row of the scan
 * @param ordered whether {@code <} at this place orders its values as positions do, which text may not
 */
public record KeyColumn(Scan scan, int index, Object row, boolean ordered) {
    public static KeyColumn of(Scan scan, int index) {
        return new KeyColumn(
                scan, index, scan, scan.sharding.columns().get(index).byteOrder());
    }

    public boolean is(Scan other, int otherIndex) {
        return scan == other && index == otherIndex;
    }

    /** The column of a row that need not be the one seen elsewhere. A key of one column has no parts to mix up. */
    public KeyColumn inRow(Object other) {
        return scan.sharding.width() == 1 ? this : new KeyColumn(scan, index, new Within(row, other), ordered);
    }

    public KeyColumn unordered() {
        return new KeyColumn(scan, index, row, false);
    }

    private record Within(Object inner, Object outer) {}
}
