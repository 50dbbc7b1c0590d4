package dev.cleave.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.error.SqlError;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes messages to a client. */
public final class Responses extends MessageWriter {
    public Responses(ByteBufAllocator allocator) {
        super(allocator);
    }

    /** Passes on a node's message as it is. */
    public void forward(ByteBuf from, int index, int length) {
        buffer().writeBytes(from, index, length);
    }

    /** Likewise. */
    public void forward(byte[] messages) {
        buffer().writeBytes(messages);
    }

    public void encryption(boolean accepted) {
        buffer().writeByte(accepted ? 'S' : 'N');
    }

    public void negotiateVersion(List<String> unknownOptions) {
        begin('v').writeInt(3 << 16).writeInt(unknownOptions.size());
        unknownOptions.forEach(option -> string(option.getBytes(UTF_8)));
        end();
    }

    public void authentication(int step, String data) {
        begin(Backend.AUTHENTICATION).writeInt(step).writeCharSequence(data, UTF_8);
        end();
    }

    public void keyData(int process, int secret) {
        begin(Backend.KEY_DATA).writeInt(process).writeInt(secret);
        end();
    }

    public void parameterStatus(String name, byte[] value) {
        begin(Backend.PARAMETER_STATUS);
        name(name);
        string(value);
        end();
    }

    public void notification(Notification notification, Encoding encoding) {
        begin(Backend.NOTIFICATION).writeInt(notification.process());
        string(encoding.encodeLoosely(notification.channel()));
        string(encoding.encodeLoosely(notification.payload()));
        end();
    }

    public void ready(char transactionStatus) {
        buffer().writeByte(Backend.READY).writeInt(5).writeByte(transactionStatus);
    }

    public void parameterDescription(int[] types) {
        begin(Backend.PARAMETER_DESCRIPTION);
        oids(types);
        end();
    }

    /** Writes NoData for a statement without a result. */
    public void rowDescription(@Nullable RowDescription description) {
        if (description == null) {
            message(Backend.NO_DATA);
            return;
        }
        ByteBuf out = begin(Backend.ROW_DESCRIPTION).writeShort(description.size());
        for (RowDescription.Column column : description.columns()) {
            string(column.name());
            out.writeInt(column.table()).writeShort(column.number()).writeInt(column.type());
            out.writeShort(column.size()).writeInt(column.modifier()).writeShort(column.binary() ? 1 : 0);
        }
        end();
    }

    public void commandComplete(String tag) {
        begin(Backend.COMMAND_COMPLETE);
        name(tag);
        end();
    }

    /** Writes an error or a notice, as the type says. */
    public void report(byte type, String severity, SqlError report, Encoding encoding) {
        ByteBuf out = begin(type);
        out.writeByte(SqlError.SEVERITY);
        name(severity);
        out.writeByte(SqlError.SEVERITY_IN_ENGLISH);
        name(severity);
        report.fields().forEach((code, value) -> {
            if (code != SqlError.SEVERITY && code != SqlError.SEVERITY_IN_ENGLISH) {
                out.writeByte(code);
                string(encoding.encodeLoosely(value.replace('\0', '?')));
            }
        });
        out.writeByte(0);
        end();
    }
}
