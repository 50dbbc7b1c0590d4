package dev.cleave.outbox;

import static dev.cleave.sql.Quote.literal;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.Packed;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Cluster;
import dev.cleave.node.NodeSql;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Works off the messages of one role on one node. Each role has its own, so that no role's functions delay another's. */
final class Lane {
    private static final int PAGE = 512;
    private static final int LARGEST_BATCH = 64;
    private static final int SINGLES_AFTER_A_FAILURE = 8;
    private static final int LONGEST_ERROR = 2_000;

    /** A batch holds the locks of all its functions, so it grows only while it takes less than this beyond two lone messages. */
    private static final Duration BATCH_TIME = Duration.ofMillis(50);

    private static final Duration OUTAGE = Duration.ofSeconds(1);
    private static final Duration STUCK = Duration.ofMillis(50);

    /** Outages, refused logins and conflicts say nothing about a message. */
    private static final Pattern NOT_ITS_FAULT = Pattern.compile("(08|28|40|53)...|57P..|55P03|25P03");

    private final Catalog catalog;
    private final NodeSql sql;
    private final long role;
    private final Seniority seniority;
    private final Deliverer deliverer;
    private final BooleanSupplier onDuty;
    private final Map<String, Long> unreachableUntil = new HashMap<>();

    /** The queues that can get no further in this sweep. */
    private final Set<String> held = new HashSet<>();

    private int batchSize = 1;
    private int singlesOwed;
    private long loneNanos;

    Lane(Catalog catalog, NodeSql sql, long role, Seniority seniority, Deliverer deliverer, BooleanSupplier onDuty) {
        this.catalog = catalog;
        this.sql = sql;
        this.role = role;
        this.seniority = seniority;
        this.deliverer = deliverer;
        this.onDuty = onDuty;
    }

    /** Goes through all that is due, once. */
    void sweep() {
        long start = System.nanoTime();
        boolean advanced = false;
        held.clear();
        List<Message> page = pageAfter(null);
        boolean found = !page.isEmpty();
        while (!page.isEmpty() && onDuty.getAsBoolean()) {
            advanced |= deliver(page);
            page = page.size() < PAGE ? List.of() : pageAfter(page.get(PAGE - 1));
        }
        if (found && !advanced) {
            LockSupport.parkNanos(Math.min(STUCK.toNanos() + 2 * (System.nanoTime() - start), OUTAGE.toNanos()));
        }
    }

    private List<Message> pageAfter(@Nullable Message last) {
        String after = last == null
                ? "-1, NULL, NULL"
                : "%d, '%s', '%s'".formatted(last.generation(), last.number(), last.id());
        return Packed.read(
                sql.value("SELECT cleave.due_messages(%d::oid, %s, %d)".formatted(role, after, PAGE)),
                new TypeReference<>() {});
    }

    private boolean deliver(List<Message> page) {
        Map<UUID, String> obstacles = seniority.obstacles(page);
        Cluster cluster = catalog.current();
        Map<String, List<Message>> byTarget = page.stream()
                .filter(message -> !obstacles.containsKey(message.id()))
                .collect(groupingBy(message -> message.target(cluster), LinkedHashMap::new, toList()));
        boolean advanced = false;
        for (Map.Entry<String, List<Message>> group : byTarget.entrySet()) {
            advanced |= deliver(group.getValue(), group.getKey());
        }
        for (Message message : page) {
            String node = obstacles.get(message.id());
            if (node != null && !held.contains(message.queue())) {
                postpone(
                        message,
                        new SqlError(
                                SqlState.LOCK_NOT_AVAILABLE,
                                "cleave: keys have moved, and node \"%s\" may hold an earlier message"
                                        .formatted(node)));
            }
        }
        return advanced;
    }

    /** A batch that fails is tried again one by one, which finds the message that is to blame. */
    private boolean deliver(List<Message> messages, String target) {
        boolean advanced = false;
        List<Message> rest = messages;
        while (onDuty.getAsBoolean() && isReachable(target)) {
            rest = rest.stream().filter(each -> !held.contains(each.queue())).toList();
            if (rest.isEmpty()) {
                break;
            }
            String path = rest.get(0).searchPath();
            List<Message> batch = rest.stream()
                    .limit(batchSize)
                    .takeWhile(each -> each.searchPath().equals(path))
                    .toList();
            long start = System.nanoTime();
            try {
                advanced |= deliverer.deliver(batch, target) > 0;
                resize(batch.size(), System.nanoTime() - start);
            } catch (SqlError failure) {
                batchSize = 1;
                singlesOwed = SINGLES_AFTER_A_FAILURE;
                if (batch.size() > 1) {
                    continue;
                } else if (failure.state().equals(SqlState.CANNOT_CONNECT)) {
                    unreachableUntil.put(target, System.nanoTime() + OUTAGE.toNanos());
                }
                postpone(batch.get(0), failure);
            }
            rest = rest.subList(batch.size(), rest.size());
        }
        return advanced;
    }

    private void resize(int delivered, long nanos) {
        if (delivered == 1) {
            loneNanos = nanos;
        }
        if (singlesOwed > 0) {
            singlesOwed--;
        } else if (nanos > BATCH_TIME.toNanos() + 2 * loneNanos) {
            batchSize = Math.max(1, delivered * 3 / 4);
        } else {
            batchSize = Math.min(LARGEST_BATCH, Math.max(batchSize, 2 * delivered));
        }
    }

    private boolean isReachable(String node) {
        Long until = unreachableUntil.get(node);
        return until == null || System.nanoTime() - until > 0;
    }

    private void postpone(Message message, SqlError failure) {
        held.add(message.queue());
        String problem = failure.state() + " " + failure.getMessage();
        sql.run("CALL cleave.postpone_message('%s', %d, left(%s, %d), %s)"
                .formatted(
                        message.id(),
                        message.setbacks(),
                        literal(problem),
                        LONGEST_ERROR,
                        !NOT_ITS_FAULT.matcher(failure.state()).matches()));
    }
}
