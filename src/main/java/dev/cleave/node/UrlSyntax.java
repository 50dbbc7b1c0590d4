package dev.cleave.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Takes a libpq URL apart into named options. {@link java.net.URI} cannot: it knows no lists of hosts. */
final class UrlSyntax {
    private static final int LONGEST_URL = 8192;
    private static final Pattern URL = Pattern.compile(
            "postgres(?:ql)?://(?:(?<user>[^:@/]*+)(?::(?<password>[^@/]*+))?@)?"
                    + "(?<hosts>[^/?]*+)(?:/(?<dbname>[^?]*+))?(?:\\?(?<query>.*))?",
            Pattern.DOTALL);
    private static final Pattern HOST = Pattern.compile("(?:\\[(?<ipv6>[^]]+)]|(?<name>[^:\\[]*))(?::(?<port>.*))?");
    private static final Pattern BAD_ESCAPE = Pattern.compile("%(?!\\p{XDigit}{2})");
    private static final List<String> PARAMETERS = List.of(
            "host",
            "port",
            "user",
            "password",
            "dbname",
            "passfile",
            "connect_timeout",
            "sslmode",
            "sslrootcert",
            "target_session_attrs",
            "application_name");

    private UrlSyntax() {}

    /** By libpq's keywords, without the empty ones. Hosts and ports are lists with commas. */
    static Map<String, String> options(String url) {
        if (url.length() > LONGEST_URL) {
            throw invalid("it is longer than " + LONGEST_URL + " characters");
        }
        Matcher parts = URL.matcher(url);
        if (!parts.matches()) {
            throw invalid("it does not start with postgresql://");
        }
        Map<String, String> options = new HashMap<>();
        for (String name : List.of("user", "password", "dbname")) {
            options.put(name, decode(parts.group(name)));
        }
        readHosts(parts.group("hosts"), options);
        if (parts.group("query") != null) {
            readQuery(parts.group("query"), options);
        }
        options.values().removeIf(String::isEmpty);
        checkTarget(options);
        return options;
    }

    static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    static SqlError invalid(String reason) {
        return new SqlError(SqlState.INVALID_PARAMETER_VALUE, "cleave: invalid PostgreSQL URL: " + reason)
                .withHint("Write postgresql://user:password@host:port/database, "
                        + "with any of @ : / ? % in a name or password percent-encoded.");
    }

    private static void readHosts(String list, Map<String, String> options) {
        StringJoiner names = new StringJoiner(",");
        StringJoiner ports = new StringJoiner(",");
        for (String entry : list.split(",", -1)) {
            Matcher host = HOST.matcher(entry);
            if (!host.matches()) {
                throw invalid("an IPv6 address must be written as [address]:port");
            }
            names.add(decode(host.group("ipv6")) + decode(host.group("name")));
            ports.add(decode(host.group("port")));
        }
        options.put("host", names.toString());
        options.put("port", ports.toString());
    }

    private static void readQuery(String query, Map<String, String> options) {
        for (String parameter : query.split("&", -1)) {
            if (parameter.isEmpty()) {
                continue;
            }
            String[] pair = parameter.split("=", -1);
            if (pair.length != 2) {
                throw invalid("a parameter is not of the form name=value");
            }
            String name = decode(pair[0]);
            if (!PARAMETERS.contains(name)) {
                throw SqlError.refusal(
                        name.matches("[a-z_]+")
                                ? "the URL parameter \"" + name + "\" is not supported"
                                : "the URL has an unknown parameter",
                        "The supported parameters are " + String.join(", ", PARAMETERS) + ".");
            }
            options.put(name, decode(pair[1]));
        }
    }

    private static void checkTarget(Map<String, String> options) {
        if (!List.of("any", "read-write", "primary").contains(options.getOrDefault("target_session_attrs", "any"))) {
            throw invalid("a node is a primary, so target_session_attrs must be any, read-write or primary");
        }
    }

    private static String decode(@Nullable String text) {
        if (text == null) {
            return "";
        }
        if (BAD_ESCAPE.matcher(text).find()) {
            throw invalid("a % is not followed by two hexadecimal digits");
        }
        String decoded = URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
        if (decoded.indexOf('\0') >= 0 || decoded.indexOf('\uFFFD') >= 0) {
            throw invalid("it holds a NUL, or bytes that are not UTF-8");
        }
        return decoded;
    }
}
