package dev.cleave.cli;

import java.io.InputStream;
import java.io.PrintStream;
import java.util.Map;

/**
 * All that a command knows of the process it runs in.
 *
 * @param interactive a person is typing the input and watching the output
 */
record Terminal(
        InputStream in,
        PrintStream out,
        PrintStream err,
        boolean interactive,
        Map<String, String> environment,
        Shutdown shutdown) {
    /** Whether standard output obeys the codes that move the cursor. */
    boolean canRedraw() {
        return interactive && !"dumb".equals(environment.get("TERM"));
    }
}
