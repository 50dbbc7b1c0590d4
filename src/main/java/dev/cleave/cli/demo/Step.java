package dev.cleave.cli.demo;

/** A part of the {@link Story}. It may rely on the steps before it, and leaves the shop's orders as they were. */
interface Step {
    String title();

    void play(Stage stage, Shop shop);
}
