package dev.cleave.execute.explain;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.TextNode;
import java.util.List;
import java.util.Map;

/** Adds a property {@code Cleave} to PostgreSQL's JSON, XML or YAML for a query, laid out as PostgreSQL lays it out. */
public final class Documents {
    private static final String JSON_END = "\n  }\n]";
    private static final String XML_END = "  </Query>\n</explain>";

    private Documents() {}

    /** A document that describes no query, as when a rule replaced it with nothing, stays as it is. */
    public static String extend(String document, String format, Map<String, Object> cleave) {
        if (format.equals("json") && document.endsWith(JSON_END)) {
            return before(JSON_END, document, ",\n    \"Cleave\": " + json(cleave, "    "));
        } else if (format.equals("xml") && document.endsWith(XML_END)) {
            return before(XML_END, document, xml("Cleave", cleave, "    "));
        } else if (format.equals("yaml") && document.contains("- Plan:")) {
            return document + "\n  Cleave:" + yaml(cleave, "    ");
        }
        return document;
    }

    private static String before(String end, String document, String addition) {
        return document.substring(0, document.length() - end.length()) + addition + end;
    }

    private static String json(Object value, String indent) {
        String deeper = indent + "  ";
        if (value instanceof Map<?, ?> map) {
            return map.entrySet().stream()
                    .map(entry -> deeper + scalar(entry.getKey()) + ": " + json(entry.getValue(), deeper))
                    .collect(joining(",\n", "{\n", "\n" + indent + "}"));
        } else if (value instanceof List<?> list) {
            return list.stream()
                    .map(item -> deeper + json(item, deeper))
                    .collect(joining(",\n", "[\n", "\n" + indent + "]"));
        }
        return scalar(value);
    }

    private static String yaml(Object value, String indent) {
        if (value instanceof Map<?, ?> map) {
            return map.entrySet().stream()
                    .map(entry -> "\n" + indent + entry.getKey() + ":" + yaml(entry.getValue(), indent + "  "))
                    .collect(joining());
        } else if (value instanceof List<?> list) {
            return list.stream()
                    .map(item ->
                            "\n" + indent + "- " + yaml(item, indent + "  ").stripLeading())
                    .collect(joining());
        }
        return " " + scalar(value);
    }

    private static String xml(Object name, Object value, String indent) {
        String tag = name.toString().replace(' ', '-');
        String deeper = indent + "  ";
        String content;
        if (value instanceof Map<?, ?> map) {
            content = map.entrySet().stream()
                    .map(entry -> xml(entry.getKey(), entry.getValue(), deeper))
                    .collect(joining("", "\n", indent));
        } else if (value instanceof List<?> list) {
            content = list.stream().map(item -> xml("Item", item, deeper)).collect(joining("", "\n", indent));
        } else {
            content = legible(value).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
        }
        return indent + "<" + tag + ">" + content + "</" + tag + ">\n";
    }

    /** YAML reads JSON's strings too. */
    private static String scalar(Object value) {
        return value instanceof Number
                ? value.toString()
                : TextNode.valueOf(legible(value)).toString();
    }

    /** XML and YAML have no place for control characters. */
    private static String legible(Object value) {
        return value.toString().replaceAll("[\\p{Cc}&&[^\\n\\t]]", " ");
    }
}
