package dev.cleave.move.reshape;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;

/** What a {@link Transfer} must know of COPY's formats. A server sends one row a message, the first after the header. */
enum CopyFormat {
    BINARY("PGCOPY\n\377\r\n\0" + "\0".repeat(8), "\377\377") {
        @Override
        boolean isTrailer(ByteBuffer row) {
            return row.getShort(row.position()) < 0;
        }

        @Override
        int takeFirstField(ByteBuffer row) {
            int fields = row.getShort();
            row.position(row.position() + Integer.BYTES);
            int value = row.getShort(row.position());
            // The new count of fields takes the value's place.
            row.putShort(row.position(), (short) (fields - 1));
            return value;
        }
    },

    TEXT("", "") {
        @Override
        boolean isTrailer(ByteBuffer row) {
            return false;
        }

        @Override
        int takeFirstField(ByteBuffer row) {
            int value = 0;
            for (byte digit = row.get(); digit != '\t'; digit = row.get()) {
                value = value * 10 + digit - '0';
            }
            return value;
        }
    };

    private final String header;
    private final String trailer;

    CopyFormat(String header, String trailer) {
        this.header = header;
        this.trailer = trailer;
    }

    byte[] header() {
        return header.getBytes(ISO_8859_1);
    }

    byte[] trailer() {
        return trailer.getBytes(ISO_8859_1);
    }

    abstract boolean isTrailer(ByteBuffer row);

    /** Returns the {@code smallint} that leads a row, and leaves in the buffer a row without it. */
    abstract int takeFirstField(ByteBuffer row);
}
