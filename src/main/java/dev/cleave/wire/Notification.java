package dev.cleave.wire;

/**
 * What NOTIFY sends to those who listen.
 *
 * @param process the sender's process id
 */
public record Notification(int process, String channel, String payload) {
    private static final int OVERHEAD_BYTES = 100;

    /** Reads the body of a NotificationResponse in UTF-8. */
    public static Notification of(byte[] message) {
        Body body = Body.of(message);
        return new Notification(
                body.int32(), Encoding.UTF8.decodeLoosely(body.string()), Encoding.UTF8.decodeLoosely(body.string()));
    }

    public Notification from(int sender) {
        return new Notification(sender, channel, payload);
    }

    /** About how many bytes of memory it takes. */
    public int weight() {
        return OVERHEAD_BYTES + channel.length() + payload.length();
    }
}
