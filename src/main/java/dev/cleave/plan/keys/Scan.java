package dev.cleave.plan.keys;

import static java.util.stream.Collectors.toSet;

import dev.cleave.model.Cluster;
import dev.cleave.model.Relation;
import dev.cleave.partition.Intervals;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Parameters;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One use of a spread table, and what the statement reveals about the keys that matter to it. Leaving out rows of this
 * scan does not change the statement's result so long as those remain whose keys are within every pin, and among the
 * keys of every scan that it follows.
 */
public final class Scan {
    /** One of its columns is equal to this column of another scan. */
    private record Link(int column, Scan leader, int leaderColumn) {}

    /** One of its rows beside a row of another scan of the keyspace. */
    private record Pairing(Object row, Scan leader, Object leaderRow) {}

    public final Relation table;
    public final Sharding sharding;
    /** Its place in the order of binding; see {@code Extent}. */
    public final int position;

    private final List<Pin> pins = new ArrayList<>();
    private final List<Link> links = new ArrayList<>();
    /** The columns in which the two rows are equal. */
    private final Map<Pairing, BitSet> pairings = new LinkedHashMap<>();

    /** The scans of tables that it stands in for; empty if it is one itself. See {@code StandIns}. */
    private final Set<Scan> members = new LinkedHashSet<>();
    /** If it divides a WITH query with several mentions, their stand-ins. It follows what they all follow. */
    private final List<Scan> served = new ArrayList<>();

    public Scan(Relation table, Sharding sharding, int position) {
        this.table = table;
        this.sharding = sharding;
        this.position = position;
    }

    public static Scan standIn(List<Scan> parts, int position) {
        Scan standIn = new Scan(parts.get(0).table, parts.get(0).sharding, position);
        parts.forEach(part -> standIn.members.addAll(part.isStandIn() ? part.members : Set.of(part)));
        return standIn;
    }

    boolean isStandIn() {
        return !members.isEmpty();
    }

    /** Whether a primary key rules out NULL in this column of its key. */
    public boolean hasNoNull(int column) {
        return !isStandIn()
                && table.primaryKey().contains(sharding.columns().get(column).name());
    }

    /** False for a stand-in of rows that other parts of the statement need too. */
    public boolean leadsItsMembers() {
        return members.stream().allMatch(member -> member.followed().contains(this));
    }

    public void follow(Scan leader) {
        IntStream.range(0, sharding.width()).forEach(i -> equate(KeyColumn.of(this, i), KeyColumn.of(leader, i)));
    }

    public void serve(Scan mention) {
        served.add(mention);
    }

    public void pin(Pin pin) {
        if (pin instanceof Pin.All all) {
            all.pins().forEach(this::pin);
        } else {
            pins.add(pin);
        }
    }

    /** A column of this scan's key equals the other column. Once all of them do, it follows the other's scan. */
    public void equate(KeyColumn own, KeyColumn other) {
        Scan leader = other.scan();
        if (leader == this || sharding.family(own.index()) != leader.sharding.family(other.index())) {
            return;
        }
        links.add(new Link(own.index(), leader, other.index()));
        if (sharding.isColocatedWith(leader.sharding) && own.index() == other.index()) {
            pairings.computeIfAbsent(new Pairing(own.row(), leader, other.row()), pairing -> new BitSet())
                    .set(own.index());
        }
    }

    /** Drops all that is known, for a scan that turns out to stand for new rows. */
    public void release() {
        pins.clear();
        links.clear();
        pairings.clear();
    }

    /** For the keys within its own pins, those of all that it follows, and those that reach single columns of it. */
    public Locator locator() {
        if (links.isEmpty() && served.isEmpty()) {
            return new Locator(this, pins);
        }
        Set<Scan> followed = followed();
        List<Pin> all = new ArrayList<>();
        followed.forEach(scan -> all.addAll(scan.pins));
        for (int column = 0; column < sharding.width(); column++) {
            for (Link link : linksOf(column)) {
                Scan leader = link.leader();
                if (!leader.pins.isEmpty() && !(followed.contains(leader) && link.leaderColumn() == column)) {
                    all.add(new Pin.Passed(Pin.all(leader.pins), link.leaderColumn(), column));
                }
            }
        }
        return new Locator(this, all);
    }

    /** The positions of the rows that may matter. */
    public Intervals positions(Parameters parameters) {
        return locator().positions(parameters);
    }

    /** The nodes that may hold rows that matter, in the cluster's order. There is always at least one. */
    public List<String> nodes(Cluster cluster, Bindings bindings) {
        Collection<String> nodes = new HashSet<>(locator().owners(bindings.parameters()));
        if (isStandIn()) {
            nodes.retainAll(members.stream()
                    .flatMap(member -> member.locator().owners(bindings.parameters()).stream())
                    .collect(toSet()));
        }
        return nodes.isEmpty()
                ? List.of(bindings.preferred())
                : cluster.nodes().stream().filter(nodes::contains).toList();
    }

    /**
     * Finds a scan by whose rows a query can be divided among the nodes. The query must be linear in it, and all its
     * other scans must follow it: each node then holds all that its share of the anchor's rows needs.
     *
     * @param drivers the scans in which the query is linear
     * @param scans all the scans of the query
     */
    public static @Nullable Scan anchor(List<Scan> drivers, List<Scan> scans) {
        Set<Scan> inside = new HashSet<>(scans);
        List<Scan> candidates = new ArrayList<>(drivers);
        for (int i = 0; i < scans.size() && !candidates.isEmpty(); i++) {
            candidates.retainAll(scans.get(i).followed(scan -> scan.isStandIn() || inside.contains(scan)));
        }
        return candidates.isEmpty() ? null : candidates.get(0);
    }

    /** This scan and all that it follows, directly or not. */
    public Set<Scan> followed() {
        return followed(scan -> true);
    }

    /**
     * Whether it follows a scan on the strength of a parameter that they share, and which turns out to be of a type that
     * several keys may equal, such as {@code float8}.
     */
    public boolean followsLooseParameter(Parameters parameters) {
        return followed().stream().anyMatch(scan -> scan.sharesLooseParameter(parameters));
    }

    private boolean sharesLooseParameter(Parameters parameters) {
        return pairings.entrySet().stream()
                .filter(pairing -> isWhole(pairing.getKey().leader(), pairing.getValue()))
                .anyMatch(pairing -> unpaired(pairing.getValue())
                        .mapToObj(column -> sharedConstant(pairing.getKey().leader(), column))
                        .anyMatch(constant -> constant != null && constant.isLoose(parameters)));
    }

    private Set<Scan> followed(Predicate<Scan> allowed) {
        return followed(allowed, new HashMap<>());
    }

    /** @param common what all the mentions that a scan serves follow, so far as that has been looked into */
    private Set<Scan> followed(Predicate<Scan> allowed, Map<Scan, Set<Scan>> common) {
        Set<Scan> found = new LinkedHashSet<>(List.of(this));
        Deque<Scan> pending = new ArrayDeque<>(found);
        while (!pending.isEmpty()) {
            Scan scan = pending.remove();
            scan.pairings.forEach((pairing, equal) -> {
                Scan leader = pairing.leader();
                if (allowed.test(leader) && scan.isWhole(leader, equal) && found.add(leader)) {
                    pending.add(leader);
                }
            });
            if (!scan.served.isEmpty()) {
                found.addAll(scan.followedByMentions(allowed, common));
            }
        }
        return found;
    }

    private Set<Scan> followedByMentions(Predicate<Scan> allowed, Map<Scan, Set<Scan>> common) {
        Set<Scan> known = common.putIfAbsent(this, Set.of());
        if (known != null) {
            return known;
        }
        Set<Scan> byAll = served.get(0).followed(allowed, common);
        served.stream().skip(1).forEach(mention -> byAll.retainAll(mention.followed(allowed, common)));
        common.put(this, byAll);
        return byAll;
    }

    private boolean isWhole(Scan leader, BitSet equal) {
        return equal.cardinality() == sharding.width()
                || unpaired(equal).allMatch(column -> sharedConstant(leader, column) != null);
    }

    private IntStream unpaired(BitSet equal) {
        return IntStream.range(0, sharding.width()).filter(column -> !equal.get(column));
    }

    private KeyReader.@Nullable Constant sharedConstant(Scan leader, int column) {
        List<KeyReader.Constant> theirs = leader.constants(column);
        return constants(column).stream()
                .filter(mine -> theirs.stream().anyMatch(mine::isSameAs))
                .findFirst()
                .orElse(null);
    }

    private List<KeyReader.Constant> constants(int column) {
        List<KeyReader.Constant> constants = new ArrayList<>();
        for (Pin pin : pins) {
            if (pin instanceof Pin.Compare compare
                    && compare.column() == column
                    && compare.comparison().isEquality()) {
                constants.add(compare.constant());
            }
        }
        return constants;
    }

    /** The columns of other scans that a column is equal to, directly or not. */
    private Set<Link> linksOf(int column) {
        Link start = new Link(column, this, column);
        Set<Link> found = new LinkedHashSet<>(List.of(start));
        Deque<Link> pending = new ArrayDeque<>(found);
        while (!pending.isEmpty()) {
            Link reached = pending.remove();
            for (Link link : reached.leader().links) {
                Link next = new Link(column, link.leader(), link.leaderColumn());
                if (link.column() == reached.leaderColumn() && found.add(next)) {
                    pending.add(next);
                }
            }
        }
        found.remove(start);
        return found;
    }
}
