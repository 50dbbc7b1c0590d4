package dev.cleave.cache;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.cleave.plan.cache.Slice;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** The answers that a router keeps, and the reads that are on their way to become some. */
public final class AnswerCache {
    /** The objects around an entry's bytes. */
    private static final int OVERHEAD_BYTES = 300;

    private final Cache<Question, Answer> answers;
    private final Map<Question, Flight> flights = new ConcurrentHashMap<>();
    private final Versions versions = new Versions();
    private final LongAdder hits = new LongAdder();
    private final LongAdder misses = new LongAdder();

    public AnswerCache(long capacity) {
        answers = Caffeine.newBuilder()
                .executor(Runnable::run)
                .maximumWeight(capacity)
                .weigher(AnswerCache::bytesOf)
                .expireAfter(Expiry.<Question, Answer>writing(
                        (question, answer) -> Duration.ofNanos(Math.max(0, answer.validity.nanosLeft()))))
                .build();
    }

    public Versions versions() {
        return versions;
    }

    /** An answer that may be given now. This is the hot path. */
    public @Nullable Answer find(Question question, long epoch) {
        Answer answer = answers.getIfPresent(question);
        return answer != null && answer.validity.holdsAt(epoch) ? answer : null;
    }

    /** For a read that has yet to be sent. */
    public Flight newFlight(Question question, long epoch, Duration maxStaleness, List<Slice> read) {
        long deadline = System.nanoTime() + maxStaleness.toNanos();
        return new Flight(this, question, new Validity(epoch, deadline, versions.basisOf(read)));
    }

    /** An equal flight whose answer would do now, or else null: then others may wait for the given one. */
    public @Nullable Flight rivalOf(Flight own) {
        Flight first = flights.merge(
                own.question,
                own,
                (earlier, later) -> earlier.validity.holdsAt(own.validity.epoch()) ? earlier : later);
        return own.equals(first) ? null : first;
    }

    public void countHit() {
        hits.increment();
    }

    public void countMiss() {
        misses.increment();
    }

    public CacheFigures figures() {
        answers.cleanUp();
        long bytes = answers.policy().eviction().orElseThrow().weightedSize().orElseThrow();
        return new CacheFigures(hits.sum(), misses.sum(), bytes);
    }

    void land(Flight flight, @Nullable Answer answer) {
        if (answer != null && answer.validity.basis().holds()) {
            answers.put(flight.question, answer);
        }
        flights.remove(flight.question, flight);
    }

    private static int bytesOf(Question question, Answer answer) {
        return OVERHEAD_BYTES
                + question.size()
                + answer.messages().length
                + answer.validity.basis().bytes();
    }
}
