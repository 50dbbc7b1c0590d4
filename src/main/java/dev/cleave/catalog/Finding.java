package dev.cleave.catalog;

/**
 * Something that is wrong with a server.
 *
 * @param problem a clause about the server, such as "it is a standby"
 * @param remedy one or more sentences
 */
public record Finding(Severity severity, String problem, String remedy) {
    public enum Severity {
        /** Cleave would refuse the server, or fail on it. */
        ERROR,
        /** Cleave would run, at a risk. */
        WARNING
    }

    public static Finding error(String problem, String remedy) {
        return new Finding(Severity.ERROR, problem, remedy);
    }

    public static Finding warning(String problem, String remedy) {
        return new Finding(Severity.WARNING, problem, remedy);
    }
}
