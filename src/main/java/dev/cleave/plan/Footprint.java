package dev.cleave.plan;

import dev.cleave.error.SqlError;
import dev.cleave.model.Relation;
import dev.cleave.model.Routine;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** All that a statement entails apart from its own scans, gathered as it is bound. */
final class Footprint {
    final Set<Effect> flags = EnumSet.noneOf(Effect.class);
    final List<Effects.SettingChange> settings = new ArrayList<>();
    final Set<Integer> drawnSequences = new HashSet<>();
    final Set<Integer> resetSequences = new HashSet<>();
    final Set<String> cleaveRoutines = new HashSet<>();
    final Set<Integer> tables = new HashSet<>();
    /** The owners of the routines that it runs, compiled ones aside. */
    final Set<String> authors = new HashSet<>();

    /** The things that it uses which only home has, such as {@code the plain table "coupons"}. */
    final List<String> homeNeeds = new ArrayList<>();
    /** The things in it that must happen once and not once a node, such as {@code the statement trigger "audit"}. */
    final List<String> indivisibles = new ArrayList<>();
    /** The sequences whose {@code currval} a routine reads, with 0 for {@code lastval} and for unknown ones. */
    final Set<Integer> hiddenCurrvals = new HashSet<>();

    /** The tables whose rows it may change. A partitioned table stands for its partitions. */
    final Set<Integer> changedTables = new HashSet<>();

    /** Something, such as a trigger, that looks for other rows with the key of a row that is written. */
    @Nullable
    String looksBesideRow;

    /** Whether home should run it if any node could. */
    boolean prefersHome;

    private @Nullable SqlError obstacle;

    void add(Effect effect) {
        flags.add(effect);
    }

    boolean needsHome() {
        return !homeNeeds.isEmpty();
    }

    /** Notes a reason for which no plan is right. The first one is reported. */
    void refuse(String problem, String hint) {
        if (obstacle == null) {
            obstacle = SqlError.refusal(problem, hint);
        }
    }

    @Nullable
    SqlError obstacle() {
        return obstacle;
    }

    void throwObstacle() {
        if (obstacle != null) {
            throw new SqlError(obstacle.fields());
        }
    }

    /** It reads, locks or writes the relation. A freeze names a partitioned table along with its partitions. */
    void touch(Relation relation) {
        tables.add(relation.oid());
        if (relation.root() != 0) {
            tables.add(relation.root());
        }
    }

    Effects effects() {
        boolean anyTable = tables.contains(Effects.ANY_TABLE)
                || flags.contains(Effect.CHANGES_SCHEMA)
                || flags.contains(Effect.NAMES_UNKNOWN_OBJECT);
        return new Effects(
                Collections.unmodifiableSet(flags),
                List.copyOf(settings),
                Set.copyOf(drawnSequences),
                Set.copyOf(resetSequences),
                Set.copyOf(cleaveRoutines),
                anyTable ? Set.of(Effects.ANY_TABLE) : Set.copyOf(tables));
    }

    static String the(Routine routine) {
        return the(routine.kind() == Routine.Kind.PROCEDURE ? "procedure" : "function", routine.name());
    }

    /** Names a thing in a message, as in {@code the view "revenue"}. */
    static String the(String kind, String name) {
        return "the " + kind + " \"" + name + "\"";
    }
}
