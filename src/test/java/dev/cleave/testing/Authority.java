package dev.cleave.testing;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import org.bouncycastle.asn1.ASN1Encodable;
import org.bouncycastle.asn1.ASN1ObjectIdentifier;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A throwaway certificate authority, whose files lie in a folder. */
public final class Authority {
    private final Path folder;
    private final X500Name name;
    private final KeyPair keys = newKeys();
    private final Path root;

    public Authority(Path folder, String name) throws IOException, GeneralSecurityException {
        this.folder = folder;
        this.name = new X500Name("CN=" + name);
        root = write(certify(this.name, keys, Extension.basicConstraints, new BasicConstraints(true)));
    }

    public Path root() {
        return root;
    }

    /** One file with a certificate for 127.0.0.1, and for no name, and with its key. Only its owner can read it. */
    public Path issue() throws IOException, GeneralSecurityException {
        KeyPair own = newKeys();
        GeneralNames address = new GeneralNames(new GeneralName(GeneralName.iPAddress, "127.0.0.1"));
        return write(certify(new X500Name("CN=server"), own, Extension.subjectAlternativeName, address)
                + pem("PRIVATE KEY", own.getPrivate().getEncoded()));
    }

    private String certify(X500Name subject, KeyPair own, ASN1ObjectIdentifier extension, ASN1Encodable value)
            throws IOException, GeneralSecurityException {
        Instant now = Instant.now();
        Date from = Date.from(now.minus(Duration.ofDays(1)));
        Date until = Date.from(now.plus(Duration.ofDays(1)));
        BigInteger serial = BigInteger.valueOf(System.nanoTime()).abs();
        try {
            return pem(
                    "CERTIFICATE",
                    new JcaX509v3CertificateBuilder(name, serial, from, until, subject, own.getPublic())
                            .addExtension(extension, false, value)
                            .build(new JcaContentSignerBuilder("SHA256withECDSA").build(keys.getPrivate()))
                            .getEncoded());
        } catch (OperatorCreationException e) {
            throw new GeneralSecurityException(e);
        }
    }

    private Path write(String text) throws IOException {
        return Files.writeString(Files.createTempFile(folder, "", ".pem"), text);
    }

    private static String pem(String label, byte[] content) {
        return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
                .formatted(label, Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content));
    }

    private static KeyPair newKeys() throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(256);
        return generator.generateKeyPair();
    }
}
