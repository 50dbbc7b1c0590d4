package dev.cleave.cli;

import dev.cleave.cli.client.Messages;
import dev.cleave.embedded.EmbeddedNode;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.NodeUrl;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.TypeConversionException;

/** Addresses to listen on and to connect to. */
final class Addresses {
    private static final Pattern ADDRESS = Pattern.compile("(?:(?<host>\\[[^]]+]|[^:]+):)?(?<port>\\d{1,5})");

    private Addresses() {}

    static InetSocketAddress loopback(int port) {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
    }

    /** {@code host:port}, {@code [ipv6]:port}, or a port alone for loopback. Port 0 is any that is free. */
    static InetSocketAddress parse(String text) {
        Matcher parts = ADDRESS.matcher(text);
        int port = parts.matches() ? Integer.parseInt(parts.group("port")) : -1;
        if (port < 0 || port > 65_535) {
            throw new TypeConversionException("'" + text + "' is not HOST:PORT with a port up to 65535");
        }
        String host = parts.group("host");
        InetSocketAddress address = host == null ? loopback(port) : new InetSocketAddress(host, port);
        if (address.isUnresolved()) {
            throw new TypeConversionException("the host '" + host + "' is unknown");
        }
        return address;
    }

    static NodeUrl parseUrl(String text) {
        try {
            return NodeUrl.parse(text);
        } catch (SqlError e) {
            throw new TypeConversionException(Messages.text(e).replaceFirst("^cleave: ", ""));
        }
    }

    /** How this machine reaches a listener. */
    static NodeUrl url(InetSocketAddress listener, String user, String password, String database) {
        InetAddress host = listener.getAddress();
        String name = host.isAnyLocalAddress() ? EmbeddedNode.HOST : NetUtil.toAddressString(host);
        return NodeUrl.of(name, listener.getPort(), user, password, database);
    }

    static String format(InetSocketAddress address) {
        return NetUtil.toSocketAddressString(address);
    }

    /** Finds out before anything slow or lasting is done. */
    static void requireFree(InetSocketAddress address) {
        try (ServerSocket probe = new ServerSocket()) {
            probe.bind(address);
        } catch (IOException e) {
            throw cannotListen(address, "--listen", e);
        }
    }

    static SqlError cannotListen(InetSocketAddress address, String option, IOException cause) {
        return new SqlError(SqlState.IO_ERROR, "cannot listen on " + format(address) + ": " + cause.getMessage())
                .withHint("Choose another address with " + option + ".");
    }
}
