package dev.cleave.console;

import io.netty.handler.ssl.SslContext;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where the console listens.
 *
 * @param names the host names under which it may be reached without TLS, beside addresses and "localhost"
 * @param tls null for plain HTTP
 */
public record ConsoleOptions(
        InetSocketAddress listen,
        List<String> names,
        @Nullable Supplier<SslContext> tls) {}
