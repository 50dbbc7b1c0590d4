package dev.cleave.wire;

import dev.cleave.error.SqlError;
import java.util.LinkedHashMap;
import java.util.Map;

/** A message from a node, undecoded, since most are only passed on. */
public record Backend(byte type, byte[] body) {
    public static final byte AUTHENTICATION = 'R';
    public static final byte KEY_DATA = 'K';
    public static final byte PARAMETER_STATUS = 'S';
    public static final byte READY = 'Z';
    public static final byte ERROR = 'E';
    public static final byte NOTICE = 'N';
    public static final byte NOTIFICATION = 'A';
    public static final byte PARSE_COMPLETE = '1';
    public static final byte BIND_COMPLETE = '2';
    public static final byte CLOSE_COMPLETE = '3';
    public static final byte PARAMETER_DESCRIPTION = 't';
    public static final byte ROW_DESCRIPTION = 'T';
    public static final byte NO_DATA = 'n';
    public static final byte DATA_ROW = 'D';
    public static final byte COMMAND_COMPLETE = 'C';
    public static final byte EMPTY_QUERY = 'I';
    public static final byte PORTAL_SUSPENDED = 's';
    public static final byte COPY_IN = 'G';
    public static final byte COPY_OUT = 'H';
    public static final byte COPY_DATA = 'd';
    public static final byte COPY_DONE = 'c';

    /** The fields of an error or a notice. */
    public SqlError error(Encoding encoding) {
        Map<Character, String> fields = new LinkedHashMap<>();
        Body in = Body.of(body);
        for (byte code = in.int8(); code != 0; code = in.int8()) {
            fields.put((char) code, encoding.decodeLoosely(in.string()));
        }
        return new SqlError(fields);
    }

    /** The tag of a CommandComplete. */
    public String tag() {
        return Body.of(body).name();
    }
}
