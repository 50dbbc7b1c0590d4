package dev.cleave.torture;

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
    private static final int SECONDS_FOR_A_SUCCESS = 5;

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

    /** Once all is mended: every client must have got something done, and must be served again. */
    void requireService(int seconds) throws InterruptedException {
        long deadline = history.now() + Client.PATIENCE.toNanos();
        for (Member member : members) {
            long before = member.client().successes();
            do {
                member.step();
            } while (member.client().successes() == before && history.now() < deadline);
            if (member.client().successes() == before) {
                history.report(Kind.STUCK, member.name() + " is no longer served");
            } else if (before < seconds / SECONDS_FOR_A_SUCCESS) {
                history.report(Kind.STUCK, "%s succeeded %d times".formatted(member.name(), before));
            }
        }
    }

    @Override
    public void close() {
        members.forEach(member -> member.client().close());
    }

    private void add(Workload workload, String place, Supplier<NodeUrl> url) {
        String name = "the client of %s on %s".formatted(workload.getClass().getSimpleName(), place);
        members.add(new Member(name, workload, new Client(url, workload.refusals(), history, seeds.nextLong())));
    }
}
