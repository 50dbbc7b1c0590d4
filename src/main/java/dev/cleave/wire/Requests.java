package dev.cleave.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.util.Map;

/** Writes messages to a node. */
public final class Requests extends MessageWriter {
    public Requests(ByteBufAllocator allocator) {
        super(allocator);
    }

    public void startup(Map<String, String> parameters) {
        beginUntyped().writeInt(3 << 16);
        parameters.forEach((name, value) -> {
            name(name);
            string(value.getBytes(UTF_8));
        });
        buffer().writeByte(0);
        end();
    }

    public void cancel(int process, int secret) {
        beginUntyped().writeShort(1234).writeShort(5678).writeInt(process).writeInt(secret);
        end();
    }

    public void saslStart(String mechanism, byte[] data) {
        begin('p');
        name(mechanism);
        buffer().writeInt(data.length).writeBytes(data);
        end();
    }

    public void query(byte[] sql) {
        begin('Q');
        string(sql);
        end();
    }

    public void parse(String statement, byte[] sql, int[] types) {
        begin('P');
        name(statement);
        string(sql);
        oids(types);
        end();
    }

    public void bind(String portal, String statement, Values values, Formats results) {
        ByteBuf out = begin('B');
        name(portal);
        name(statement);
        formats(values.formats());
        out.writeShort(values.count());
        for (int i = 0; i < values.count(); i++) {
            byte[] value = values.get(i);
            if (value == null) {
                out.writeInt(-1);
            } else {
                out.writeInt(value.length).writeBytes(value);
            }
        }
        formats(results);
        end();
    }

    public void describe(Frontend.Target target, String name) {
        targeted('D', target, name);
    }

    public void close(Frontend.Target target, String name) {
        targeted('C', target, name);
    }

    public void execute(String portal, int limit) {
        begin('E');
        name(portal);
        buffer().writeInt(limit);
        end();
    }

    public void copyFail(String reason) {
        begin('f');
        name(reason);
        end();
    }

    private void targeted(char type, Frontend.Target target, String name) {
        begin(type).writeByte(target == Frontend.Target.STATEMENT ? 'S' : 'P');
        name(name);
        end();
    }

    private void formats(Formats formats) {
        buffer().writeShort(formats.size());
        for (short code : formats.codes()) {
            buffer().writeShort(code);
        }
    }
}
