package dev.cleave.move;

import static dev.cleave.model.Cluster.HOME;

import dev.cleave.node.NodeSql;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Removes the strays that some legs have left on one node, which is their source if they moved and their target if
 * they were abandoned, and ends the legs. After any failure it is simply run again.
 */
final class CleanUp {
    private static final Duration NAP = Duration.ofMillis(50);

    private final Crew crew;
    private final List<Leg> legs;
    private final List<Move> moves;
    private final String node;
    private @Nullable String remarked;

    CleanUp(Crew crew, List<Leg> legs) {
        this.crew = crew;
        this.legs = legs;
        this.moves = legs.stream().flatMap(leg -> leg.moves().stream()).toList();
        this.node = legs.get(0).strayNode();
    }

    void run() {
        try {
            // A node that has been removed took its strays with it.
            Set<String> nodes = crew.ledger().nodes();
            List<String> concerned = Stream.concat(
                            legs.stream().map(Leg::source), legs.stream().map(Leg::target))
                    .distinct()
                    .filter(nodes::contains)
                    .toList();
            endAttempts(nodes);
            concerned.forEach(each -> persist(() -> crew.guards().update(each)));
            if (nodes.contains(node)) {
                deleteStrays(concerned);
            }
            concerned.forEach(this::emptyLog);
            if (legs.stream().anyMatch(leg -> leg.state() == Move.State.CLEANING)) {
                nodes.stream()
                        .filter(other -> !concerned.contains(other) && !other.equals(HOME))
                        .forEach(other -> persist(() -> crew.guards().update(other)));
            }
            persist(() -> crew.guards()
                    .update(
                            nodes.contains(node) ? node : HOME,
                            legs,
                            home -> crew.ledger().finish(home, legs)));
        } catch (RuntimeException e) {
            remark(Errors.waitOf(e));
            throw e;
        }
    }

    /** The sources are disarmed first, so that their logs do not grow while a target is down. */
    private void endAttempts(Set<String> nodes) {
        List<Leg> abandoned = legs.stream()
                .filter(leg -> leg.state() == Move.State.ABANDONING)
                .toList();
        for (Leg leg : abandoned) {
            if (nodes.contains(leg.source())) {
                disconnect(leg.source(), leg);
                crew.guards().reopen(leg);
                persist(() -> crew.guards().update(leg.source()));
            }
        }
        if (nodes.contains(node)) {
            abandoned.forEach(leg -> disconnect(node, leg));
        }
    }

    /** A commit that the pass sent before it failed must not bring rows after the sweep. */
    private void disconnect(String from, Leg leg) {
        NodeSql sql = crew.term().on(from);
        while (!"0".equals(sql.value("SELECT cleave.disconnect('{%d}')".formatted(leg.number())))) {
            crew.term().sleep(NAP);
        }
    }

    /** An old statement still needs the rows. An old snapshot still sees them, and so needs the filter. */
    private void deleteStrays(List<String> concerned) {
        awaitOlderEpochs(concerned);
        new Sweep(crew, node, legs, this::persist).run();
        crew.points().accept(PausePoint.SWEPT);
        persist(() -> crew.term().on(HOME).run("SELECT cleave.raise_epoch()"));
        awaitOlderEpochs(List.of(node));
    }

    private void awaitOlderEpochs(List<String> fenced) {
        persist(() -> crew.freezer()
                .awaitOlderEpochs(
                        fenced, () -> remark("waits for an older statement or snapshot, or for a silent router")));
    }

    /** Also takes what a long transaction logged for an earlier leg after that had ended. */
    private void emptyLog(String on) {
        persist(() -> crew.term().on(on).run("""
                DELETE FROM cleave.move_log
                WHERE leg NOT IN (SELECT leg FROM cleave.transit WHERE role IN ('leaving', 'arriving'))"""));
    }

    /** Repeats a step while it meets locks. */
    private void persist(Runnable step) {
        while (true) {
            try {
                step.run();
                remark(null);
                return;
            } catch (RuntimeException e) {
                if (!Errors.isConflict(e)) {
                    throw e;
                }
                remark(Errors.waitOf(e));
            }
            crew.term().sleep(NAP);
        }
    }

    private void remark(@Nullable String remark) {
        if (!Objects.equals(remark, remarked)) {
            crew.ledger().remark(moves, remark);
            remarked = remark;
        }
    }
}
