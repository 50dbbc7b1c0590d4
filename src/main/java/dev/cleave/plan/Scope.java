package dev.cleave.plan;

import java.util.Map;

/**
 * What a client's session adds to the meaning of a statement's text.
 *
 * @param role the current role, for which {@code "$user"} stands in the search path
 * @param settings by lower-case name, as SHOW prints them. Always has {@code search_path}, {@code timezone}, {@code
 *     datestyle}, {@code standard_conforming_strings}, {@code array_nulls} and {@code transform_null_equals}.
 */
public record Scope(String role, Map<String, String> settings) {
    public String searchPath() {
        return settings.getOrDefault("search_path", "");
    }

    public boolean standardStrings() {
        return !"off".equals(settings.get("standard_conforming_strings"));
    }
}
