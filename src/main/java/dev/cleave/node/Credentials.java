package dev.cleave.node;

import dev.cleave.wire.Scram;

/** A role, with the keys that its client revealed by logging in. */
public record Credentials(String role, Scram.Keys keys) {
    /** For the role in a node's URL. No salt fits these keys, so {@link Dialer} logs in with the URL's password. */
    public static Credentials of(NodeUrl url) {
        return new Credentials(url.user(), new Scram.Keys(new Scram.Salt("", 0), new byte[0], new byte[0]));
    }
}
