package dev.cleave.cli.demo;

import java.util.List;

/** The steps of the demo, in order. */
public final class Story {
    private static final List<Step> STEPS = List.of(
            new FillDatabase(),
            new Adopt(),
            new GrowUnderLoad(),
            new Audit(),
            new QueryOneStore(),
            new QueryAllStores(),
            new TransferAcrossNodes(),
            new PartitionByTime(),
            new IsolateWhale());

    private Story() {}

    /** Throws if a check fails, and a {@link java.util.concurrent.CancellationException} if the user stops it. */
    public static void tell(Stage stage) {
        Shop shop = Shop.generate();
        for (int i = 0; i < STEPS.size(); i++) {
            stage.heading((i + 1) + ". " + STEPS.get(i).title());
            STEPS.get(i).play(stage, shop);
        }
        stage.heading("All " + stage.checksPassed() + " checks passed.");
    }
}
