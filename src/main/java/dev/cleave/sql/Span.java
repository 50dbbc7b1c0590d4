package dev.cleave.sql;

/** The characters of a statement's text from {@code start} up to, but without, {@code end}. */
public record Span(int start, int end) {
    public static Span at(int position) {
        return new Span(position, position);
    }

    public boolean isEmpty() {
        return start == end;
    }

    public boolean contains(Span other) {
        return start <= other.start && other.end <= end;
    }

    public String of(String text) {
        return text.substring(start, end);
    }
}
