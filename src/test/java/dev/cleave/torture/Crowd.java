package dev.cleave.torture;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingLong;

import dev.cleave.node.NodeUrl;
import dev.cleave.testing.Servers;
import dev.cleave.torture.Anomaly.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/** The clients of a run. Each workload has one on each router, or on each node. */
final class Crowd implements AutoCloseable {
    /** An ordinary role. */
    static final String ROLE = "app";

    private static final int LONGEST_REST_MILLIS = 20;

    record Member(String name, Workload workload, Client client) {
        void step() throws InterruptedException {
            workload.step(client);
            Thread.sleep(client.random().nextInt(LONGEST_REST_MILLIS));
        }
    }

    private final History history;
    private final Random seeds;
    private final List<Member> members = new ArrayList<>();

    Crowd(Arena arena, List<Workload> workloads, History history, long seed) {
        this.history = history;
        this.seeds = new Random(seed);
        for (Workload workload : workloads) {
            if (workload.bypassesRouters()) {
                Arena.NODES.forEach(node -> add(workload, node, arena.node(node)::url));
            } else {
                for (RouterProcess router : arena.routers()) {
                    add(workload, router.name(), () -> router.url().withLogin(ROLE, Servers.PASSWORD));
                }
            }
        }
    }

    List<Member> members() {
        return members;
    }

    /** Each workload must have had a success for every second. */
    void requireProgress(int seconds) {
        members.stream()
                .collect(groupingBy(
                        Member::workload, summingLong(member -> member.client().successes())))
                .forEach((workload, successes) -> {
                    if (successes < seconds) {
                        history.report(Kind.STUCK, "%s succeeded %d times".formatted(nameOf(workload), successes));
                    }
                });
    }

    /** Once all is mended, every client must be served again. */
    void requireService() throws InterruptedException {
        long deadline = history.now() + Client.PATIENCE.toNanos();
        for (Member member : members) {
            long before = member.client().successes();
            do {
                member.step();
            } while (member.client().successes() == before && history.now() < deadline);
            if (member.client().successes() == before) {
                history.report(Kind.STUCK, member.name() + " is no longer served");
            }
        }
    }

    @Override
    public void close() {
        members.forEach(member -> member.client().close());
    }

    private void add(Workload workload, String place, Supplier<NodeUrl> url) {
        String name = "the client of %s on %s".formatted(nameOf(workload), place);
        members.add(new Member(name, workload, new Client(url, workload.refusals(), history, seeds.nextLong())));
    }

    private static String nameOf(Workload workload) {
        return workload.getClass().getSimpleName();
    }
}
