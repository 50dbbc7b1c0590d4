package dev.cleave.router;

import com.ongres.scram.common.util.TlsServerEndpoint;
import io.netty.channel.Channel;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.concurrent.ForkJoinPool;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How a router speaks TLS with its clients.
 *
 * @param required whether a client that does not ask for it is refused
 */
public record ClientTls(Supplier<SslContext> certificate, boolean required) {
    /** A close must not wait long for a client that has stopped reading. */
    private static final long FAREWELL_MILLIS = 200;

    /** The handshake's arithmetic stays off the loop, and off the threads of logins, which a cancel must not wait for. */
    void start(Channel channel) {
        SslHandler handler = certificate.get().newHandler(channel.alloc(), ForkJoinPool.commonPool());
        // The limit on the time for logging in covers it.
        handler.setHandshakeTimeoutMillis(0);
        handler.setCloseNotifyFlushTimeoutMillis(FAREWELL_MILLIS);
        channel.pipeline().addFirst(handler);
    }

    static boolean isOn(Channel channel) {
        return channel.pipeline().get(SslHandler.class) != null;
    }

    /** What ties a login to this channel's certificate; null without TLS, or if its signature names no hash. */
    static byte @Nullable [] binding(Channel channel) {
        SslHandler handler = channel.pipeline().get(SslHandler.class);
        try {
            return handler == null
                    ? null
                    : TlsServerEndpoint.getChannelBindingHash(
                            (X509Certificate) handler.engine().getSession().getLocalCertificates()[0]);
        } catch (GeneralSecurityException e) {
            return null;
        }
    }
}
