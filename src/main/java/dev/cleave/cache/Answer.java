package dev.cleave.cache;

/** The messages with which a node has answered a read, as a client gets them. */
public final class Answer {
    final Validity validity;
    private final byte[] messages;
    private final long rows;

    Answer(Validity validity, byte[] messages, long rows) {
        this.validity = validity;
        this.messages = messages;
        this.rows = rows;
    }

    /** The caller must not change them. */
    public byte[] messages() {
        return messages;
    }

    public long rows() {
        return rows;
    }

    /** Whether it has yet to reach the age that its tables allow. */
    public boolean isYoung() {
        return validity.nanosLeft() > 0;
    }
}
