package dev.cleave.catalog;

import static java.util.Objects.requireNonNull;

import dev.cleave.node.NodeSql;
import dev.cleave.sql.Quote;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The roles that may log in. It remembers home's answers for when home is down. */
final class Logins {
    private volatile Map<String, Login> known = new ConcurrentHashMap<>();

    void load(NodeSql home) {
        Map<String, Login> loaded = new ConcurrentHashMap<>();
        home.rows("SELECT rolname, rolpassword FROM cleave.login")
                .forEach(row -> loaded.put(requireNonNull(row.get(0)), new Login(requireNonNull(row.get(1)))));
        known = loaded;
    }

    Optional<Login> ask(NodeSql home, String role) {
        String verifier =
                home.value("SELECT rolpassword FROM cleave.login WHERE rolname = " + Quote.literal(role) + "::text");
        return Optional.ofNullable(known.compute(role, (name, old) -> verifier == null ? null : new Login(verifier)));
    }

    Optional<Login> lastKnown(String role) {
        return Optional.ofNullable(known.get(role));
    }
}
