package dev.cleave.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import org.jspecify.annotations.Nullable;

/** Reads the fields of one message in order. Reading past its end is a protocol violation. */
public final class Body {
    private final ByteBuf in;

    Body(ByteBuf in) {
        this.in = in;
    }

    public static Body of(byte[] bytes) {
        return new Body(Unpooled.wrappedBuffer(bytes));
    }

    public byte int8() {
        return having(1).readByte();
    }

    public short int16() {
        return having(2).readShort();
    }

    public int int32() {
        return having(4).readInt();
    }

    public int count() {
        return having(2).readUnsignedShort();
    }

    /** The bytes up to a zero byte. */
    public byte[] string() {
        int length = in.bytesBefore((byte) 0);
        if (length < 0) {
            throw new SqlError(SqlState.PROTOCOL_VIOLATION, "invalid string in message");
        }
        byte[] bytes = bytes(length);
        in.skipBytes(1);
        return bytes;
    }

    /** The name of a statement or a portal, a character for each byte. */
    public String name() {
        byte[] bytes = string();
        return bytes.length == 0 ? "" : new String(bytes, ISO_8859_1);
    }

    /** A length and that many bytes, or null for the length -1. */
    public byte @Nullable [] value() {
        int length = int32();
        return length == -1 ? null : bytes(length);
    }

    public int[] oids() {
        int[] oids = new int[count()];
        for (int i = 0; i < oids.length; i++) {
            oids[i] = int32();
        }
        return oids;
    }

    Formats formats() {
        int count = count();
        if (count == 0) {
            return Formats.TEXT;
        }
        short[] codes = new short[count];
        for (int i = 0; i < count; i++) {
            codes[i] = int16();
            if (codes[i] != 0 && codes[i] != 1) {
                throw new SqlError(SqlState.INVALID_PARAMETER_VALUE, "unsupported format code: " + codes[i]);
            }
        }
        return new Formats(codes);
    }

    public byte[] rest() {
        return bytes(in.readableBytes());
    }

    void expectEnd() {
        if (in.isReadable()) {
            throw new SqlError(SqlState.PROTOCOL_VIOLATION, "invalid message format");
        }
    }

    private byte[] bytes(int length) {
        ByteBuf source = having(length);
        byte[] bytes = new byte[length];
        source.readBytes(bytes);
        return bytes;
    }

    private ByteBuf having(int length) {
        if (length < 0 || in.readableBytes() < length) {
            throw new SqlError(SqlState.PROTOCOL_VIOLATION, "insufficient data left in message");
        }
        return in;
    }
}
