package dev.cleave.catalog;

/**
 * A role that may log in.
 *
 * @param verifier as {@code pg_authid} stores it, starting with {@code SCRAM-SHA-256$}
 */
public record Login(String verifier) {
    @Override
    public String toString() {
        return "Login";
    }
}
