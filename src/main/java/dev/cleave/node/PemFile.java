package dev.cleave.node;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import java.util.regex.Pattern;

/**
 * A file of certificates and keys, which is read for each question. Like OpenSSL, and unlike the JDK, this passes over all
 * that lies outside the wanted blocks: a byte order mark, comments, and blocks of other kinds.
 */
public record PemFile(Path path) {
    private static final Pattern BLOCK = Pattern.compile("-----BEGIN ([A-Z0-9 ]++)-----([^-]*+)");
    private static final long LARGEST = 4 << 20;

    /** There is at least one. */
    public List<X509Certificate> certificates() {
        List<byte[]> blocks = blocks("CERTIFICATE");
        if (blocks.isEmpty()) {
            throw unusable("holds no certificate in PEM form");
        }
        return blocks.stream().map(this::certificate).toList();
    }

    /** The contents of those that have the label. */
    public List<byte[]> blocks(String label) {
        if (!Files.isRegularFile(path) || path.toFile().length() > LARGEST) {
            throw unusable(Files.exists(path) ? "is not a file of up to 4 MB" : "does not exist");
        }
        try {
            return BLOCK.matcher(Files.readString(path, ISO_8859_1))
                    .results()
                    .filter(block -> block.group(1).equals(label))
                    .map(block -> Base64.getMimeDecoder().decode(block.group(2)))
                    .toList();
        } catch (IOException e) {
            throw unusable("cannot be read");
        } catch (IllegalArgumentException e) {
            throw unusable("holds a damaged " + label + " block");
        }
    }

    public SqlError unusable(String problem) {
        return new SqlError(SqlState.IO_ERROR, path + " " + problem);
    }

    private X509Certificate certificate(byte[] block) {
        try {
            return (X509Certificate)
                    CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(block));
        } catch (CertificateException e) {
            throw unusable("holds a damaged certificate");
        }
    }
}
