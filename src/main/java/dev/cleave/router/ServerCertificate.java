package dev.cleave.router;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.github.benmanes.caffeine.cache.CacheLoader;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import javax.net.ssl.SSLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The certificate and the key with which a router's listeners speak TLS. The files are read again in the background, so a
 * renewal needs no restart and asking never waits.
 */
public final class ServerCertificate implements Supplier<SslContext> {
    public static final Duration RENEWAL = Duration.ofMinutes(1);

    private static final Logger LOG = LoggerFactory.getLogger(ServerCertificate.class);
    private static final Pattern BLOCK = Pattern.compile("-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END", Pattern.DOTALL);
    private static final Map<String, String> SIGNATURES = Map.of("RSA", "SHA256withRSA", "EC", "SHA256withECDSA");
    private static final long LARGEST_FILE = 1 << 20;

    private final Path chainFile;
    private final Path keyFile;
    private final LoadingCache<Path, SslContext> current;

    /** Both are PEM files, and may be the same. It fails at once if they are of no use. */
    public ServerCertificate(Path chainFile, Path keyFile, Duration renewal) {
        this.chainFile = chainFile;
        this.keyFile = keyFile;
        current = Caffeine.newBuilder().refreshAfterWrite(renewal).build(new CacheLoader<>() {
            @Override
            public SslContext load(Path file) {
                return read();
            }

            @Override
            public SslContext reload(Path file, SslContext old) {
                return renewed(old);
            }
        });
        current.put(chainFile, read());
    }

    @Override
    public SslContext get() {
        return current.get(chainFile);
    }

    private SslContext renewed(SslContext old) {
        try {
            return read();
        } catch (SqlError error) {
            LOG.warn("The old certificate stays in use: {}", error.getMessage());
            return old;
        }
    }

    private SslContext read() {
        List<X509Certificate> chain =
                blocks(chainFile, "CERTIFICATE").stream().map(this::certificate).toList();
        if (chain.isEmpty()) {
            throw unusable(chainFile, "holds no certificate in PEM form");
        }
        try {
            return SslContextBuilder.forServer(keyFor(chain.get(0).getPublicKey()), chain)
                    .build();
        } catch (SSLException e) {
            throw unusable(chainFile, "is of no use for TLS: " + e.getMessage())
                    .withHint("Put the router's own certificate first, and each issuer after it.");
        }
    }

    private X509Certificate certificate(String base64) {
        try {
            return (X509Certificate) CertificateFactory.getInstance("X.509")
                    .generateCertificate(
                            new ByteArrayInputStream(Base64.getMimeDecoder().decode(base64)));
        } catch (CertificateException | IllegalArgumentException e) {
            throw unusable(chainFile, "holds a damaged certificate");
        }
    }

    /** A key that is not the certificate's would otherwise show only as handshakes that fail. */
    private PrivateKey keyFor(PublicKey certified) {
        List<String> keys = blocks(keyFile, "PRIVATE KEY");
        if (keys.isEmpty()) {
            throw unusable(keyFile, "holds no unencrypted PKCS #8 key, which starts with BEGIN PRIVATE KEY")
                    .withHint("Convert a key of another form with: openssl pkey -in OLD -out NEW");
        }
        String algorithm = certified.getAlgorithm();
        try {
            PrivateKey key = KeyFactory.getInstance(algorithm)
                    .generatePrivate(
                            new PKCS8EncodedKeySpec(Base64.getMimeDecoder().decode(keys.get(0))));
            Signature signature = Signature.getInstance(SIGNATURES.getOrDefault(algorithm, algorithm));
            signature.initSign(key);
            byte[] signed = signature.sign();
            signature.initVerify(certified);
            if (signature.verify(signed)) {
                return key;
            }
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            LOG.debug("The key cannot sign for an {} certificate: {}", algorithm, e.getClass());
        }
        throw unusable(keyFile, "does not hold the key of the first certificate in " + chainFile);
    }

    private static List<String> blocks(Path file, String label) {
        if (!Files.isRegularFile(file) || file.toFile().length() > LARGEST_FILE) {
            throw unusable(file, Files.exists(file) ? "is not a file of up to 1 MB" : "does not exist");
        }
        try {
            return BLOCK.matcher(Files.readString(file, ISO_8859_1))
                    .results()
                    .filter(block -> block.group(1).equals(label))
                    .map(block -> block.group(2))
                    .toList();
        } catch (IOException e) {
            throw unusable(file, "cannot be read");
        }
    }

    private static SqlError unusable(Path file, String problem) {
        return new SqlError(SqlState.IO_ERROR, file + " " + problem);
    }
}
