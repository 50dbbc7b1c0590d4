package dev.cleave.cli;

import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Puts picocli's complaints about a command line in a user's words. */
final class Mistakes {
    /** A complaint quotes what could not be placed, which may be a URL, or part of one, with its password. */
    private static final Pattern PASSWORD = Pattern.compile("('[^' ]*://|'[^' ]*:(?=[^' ]*@)|\\bpassword=)[^']*");

    private Mistakes() {}

    static String explain(Exception mistake) {
        String message = String.valueOf(mistake.getMessage()).replace("is not an int", "is not a whole number");
        if (mistake instanceof UnmatchedArgumentException unmatched && !unmatched.isUnknownOption()) {
            message = misplaced(
                    unmatched.getCommandLine(), unmatched.getUnmatched().get(0));
        } else if (mistake instanceof ParameterException invalid
                && invalid.getArgSpec() instanceof OptionSpec option
                && !wasTyped(option, invalid.getCommandLine())) {
            message = message.replace("option '" + option.longestName() + "'", "the variable " + variableOf(option));
        }
        return PASSWORD.matcher(message).replaceAll("$1...");
    }

    static String variableOf(OptionSpec option) {
        return "CLEAVE_" + option.longestName().substring(2).replace('-', '_').toUpperCase(Locale.ROOT);
    }

    private static String misplaced(CommandLine command, String argument) {
        if (command.getParent() == null) {
            return "there is no command '" + argument + "'";
        }
        CommandSpec options = command.getCommandSpec();
        String complaint = "unexpected argument '" + argument + "'";
        if (argument.contains("://")) {
            return options.findOption("--url") == null ? complaint : complaint + ": a URL goes after --url";
        }
        return options.findOption("--command") == null
                ? complaint
                : complaint + ": a statement goes after -c, in quotes, and a file after -f";
    }

    private static boolean wasTyped(OptionSpec option, CommandLine command) {
        List<String> typed = command.getParseResult().originalArgs();
        return typed.stream().anyMatch(word -> List.of(option.names()).stream().anyMatch(word::startsWith));
    }
}
