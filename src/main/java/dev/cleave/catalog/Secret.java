package dev.cleave.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.HexFormat;

/** What routers and nodes share and clients lack. With it a router proves itself on a client's connection. */
public final class Secret {
    private static final int BYTES = 32;

    private final String text;

    Secret(String text) {
        this.text = text;
    }

    static Secret generate() {
        return new Secret(randomHex(BYTES));
    }

    static String randomHex(int bytes) {
        byte[] random = new byte[bytes];
        new SecureRandom().nextBytes(random);
        return HexFormat.of().formatHex(random);
    }

    /** Equal to {@code cleave.sign}. It nests two keyed hashes as HMAC does, which a bare PostgreSQL does not offer. */
    public String sign(String message) {
        return HexFormat.of().formatHex(keyedHash(keyedHash(message.getBytes(UTF_8))));
    }

    String text() {
        return text;
    }

    private byte[] keyedHash(byte[] message) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            digest.update(text.getBytes(UTF_8));
            return digest.digest(message);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
