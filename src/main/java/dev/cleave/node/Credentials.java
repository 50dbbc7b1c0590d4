package dev.cleave.node;

import dev.cleave.wire.Scram;

/** A role, with the keys that its client revealed by logging in. */
public record Credentials(String role, Scram.Keys keys) {}
