package dev.cleave.cli;

import static java.util.stream.Collectors.joining;

import dev.cleave.embedded.DataFolder;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.io.StringReader;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.regex.Pattern;
import picocli.CommandLine.TypeConversionException;

/**
 * What a {@link DevFolder} remembers. Its text is a released format: docs/commands.md describes it.
 *
 * @param listen where the router last listened
 * @param ports of the nodes, home first
 * @param joined how many of those nodes have been set up in full
 */
record DevState(String password, InetSocketAddress listen, List<Integer> ports, int joined) {
    private static final int FORMAT = 1;

    static DevState initial() {
        return new DevState(DataFolder.newPassword(), RouterArguments.DEFAULT_LISTEN, List.of(), 0);
    }

    static DevState parse(String text, Path file) throws IOException {
        try {
            Properties fields = new Properties();
            fields.load(new StringReader(text));
            int format = Integer.parseInt(field(fields, "format", "[1-9]\\d*"));
            if (format > FORMAT) {
                throw new SqlError(
                                SqlState.NOT_IN_PREREQUISITE_STATE,
                                file + " has format " + format + ", and this Cleave reads only up to " + FORMAT)
                        .withHint("Use the newer Cleave that wrote it, or choose another folder with --dir.");
            }
            List<Integer> ports = Pattern.compile(",")
                    .splitAsStream(field(fields, "ports", "[\\d,]*"))
                    .filter(port -> !port.isEmpty())
                    .map(port -> Addresses.parse(port).getPort())
                    .toList();
            int joined = Integer.parseInt(field(fields, "joined", "\\d+"));
            if (joined > ports.size()) {
                throw new IllegalArgumentException("it has fewer ports than nodes");
            }
            return new DevState(
                    field(fields, "password", "[^\\\\]+"),
                    Addresses.parse(field(fields, "listen", ".+")),
                    ports,
                    joined);
        } catch (IllegalArgumentException | TypeConversionException e) {
            throw new SqlError(SqlState.IO_ERROR, file + " is damaged: " + e.getMessage());
        }
    }

    String text() {
        return String.join(
                "\n",
                "format=" + FORMAT,
                "password=" + password,
                "listen=" + Addresses.format(listen),
                "ports=" + ports.stream().map(String::valueOf).collect(joining(",")),
                "joined=" + joined,
                "");
    }

    NodeUrl routerUrl() {
        return Addresses.url(listen, DataFolder.POSTGRES, password, DataFolder.POSTGRES);
    }

    DevState withListen(InetSocketAddress listen) {
        return new DevState(password, listen, ports, joined);
    }

    DevState withPorts(List<Integer> ports) {
        return new DevState(password, listen, List.copyOf(ports), joined);
    }

    DevState withJoined(int joined) {
        return new DevState(password, listen, ports, joined);
    }

    private static String field(Properties fields, String name, String pattern) {
        String value = fields.getProperty(name);
        if (value == null || !value.matches(pattern)) {
            throw new IllegalArgumentException("\"" + name + "\" is missing or invalid");
        }
        return value;
    }
}
