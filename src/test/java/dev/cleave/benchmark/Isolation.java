package dev.cleave.benchmark;

import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.LongAdder;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Measures what the gate and a commit across nodes cost. The two sides of each ratio run in turn, in short spells. */
@Command(name = "isolation")
final class Isolation implements Callable<Integer> {

    enum Part {
        BANK,
        QUIET,
        COMMIT
    }

    @Option(names = "--parts", split = ",", description = "Any of ${COMPLETION-CANDIDATES}.")
    List<Part> parts = List.of(Part.values());

    @Option(names = "--rounds", description = "Timed spells of each side, once the JVM is warm.")
    int rounds = 24;

    @Override
    public Integer call() throws IOException, InterruptedException, ExecutionException {
        if (rounds < 1) {
            System.err.println("The rounds must be positive.");
            return 2;
        }
        try (Testbed testbed = Testbed.temporary(3)) {
            Bank.create(testbed.cleave);
            List<NodeUrl> gated = List.of(testbed.cleave, testbed.router(true));
            List<NodeUrl> ungated = List.of(testbed.router(false), testbed.router(false));
            System.out.printf("%-44s %9s %9s %6s%n", "a second", "measured", "against", "ratio");
            for (Part part : parts) {
                switch (part) {
                    case BANK -> bank(gated, ungated);
                    case QUIET -> quiet(gated, ungated);
                    case COMMIT -> commit(testbed.cleave);
                }
            }
            return 0;
        }
    }

    private void quiet(List<NodeUrl> gated, List<NodeUrl> ungated) throws InterruptedException, ExecutionException {
        compare("scatter read, against no gate", gated, (db, client) -> Bank.findRich(db), ungated);
        compare("sum, against no gate", gated, (db, client) -> Bank.total(db), ungated);
    }

    private void compare(String what, List<NodeUrl> gated, Load.Step step, List<NodeUrl> ungated)
            throws InterruptedException, ExecutionException {
        try (Load with = new Load(gated, 1, step);
                Load without = new Load(ungated, 1, step)) {
            Load.alternate(List.of(with), List.of(without), rounds);
            with.print(what, without);
        }
    }

    private void bank(List<NodeUrl> gated, List<NodeUrl> ungated) throws InterruptedException, ExecutionException {
        Audit with = new Audit();
        Audit without = new Audit();
        try (Load writers = new Load(gated, 6, (db, client) -> Bank.transfer(db));
                Load readers = new Load(gated, 2, (db, client) -> with.see(Bank.total(db)));
                Load freeWriters = new Load(ungated, 6, (db, client) -> Bank.transfer(db));
                Load freeReaders = new Load(ungated, 2, (db, client) -> without.see(Bank.total(db)))) {
            Load.alternate(List.of(writers, readers), List.of(freeWriters, freeReaders), rounds);
            readers.print("bank's readers, against no gate", freeReaders);
            writers.print("bank's writers, against no gate", freeWriters);
            System.out.printf("  torn reads: %s, against %s%n", with, without);
        }
    }

    /** No two clients share an account. */
    private void commit(NodeUrl router) throws InterruptedException, ExecutionException {
        List<Long> here = Bank.accountsOn(router, "n2");
        List<Long> there = Bank.accountsOn(router, "n3");
        for (int clients : List.of(1, 6)) {
            try (Load two = new Load(
                            List.of(router), clients, (db, i) -> Bank.transfer(db, here.get(i), there.get(i)));
                    Load one = new Load(
                            List.of(router),
                            clients,
                            (db, i) -> Bank.transfer(db, here.get(i), here.get(clients + i)))) {
                Load.alternate(List.of(two), List.of(one), rounds);
                two.print("two nodes, against one; clients: " + clients, one);
            }
        }
    }

    private static final class Audit {
        private final LongAdder reads = new LongAdder();
        private final LongAdder torn = new LongAdder();

        void see(long total) {
            reads.increment();
            torn.add(total == 0 ? 0 : 1);
        }

        @Override
        public String toString() {
            return torn + " of " + reads;
        }
    }
}
