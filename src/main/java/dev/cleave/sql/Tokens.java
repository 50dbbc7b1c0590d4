package dev.cleave.sql;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A reader of one statement's tokens. Positions are relative to its first token. What does not find the token that it
 * needs throws a syntax error.
 */
public final class Tokens {
    /** The INTO of a SELECT, which turns the whole statement into another kind. */
    record Into(Span span, Name name, boolean temporary) {}

    private final String source;
    private final List<Token> tokens;
    private final int first;
    private final int limit;
    private final int base;
    private final Token end;
    private int index;
    private int depth;
    private @Nullable BitSet queryParentheses;
    private @Nullable Into into;

    Tokens(String source, List<Token> tokens, int first, int limit) {
        this.source = source;
        this.tokens = tokens;
        this.first = first;
        this.limit = limit;
        this.base = tokens.get(first).start();
        int last = first < limit ? tokens.get(limit - 1).end() : base;
        this.end = new Token(Token.Kind.END, "", last, last);
        this.index = first;
    }

    public static Tokens of(String text, boolean standardConformingStrings) {
        List<Token> tokens = Lexer.tokens(text, standardConformingStrings);
        return new Tokens(text, tokens, 0, tokens.size() - 1);
    }

    /** The tokens from a {@link #mark} up to here, as a statement of their own. */
    public Tokens since(int mark) {
        return new Tokens(source, tokens, mark, index);
    }

    /** Takes all remaining tokens, as a statement of their own. */
    public Tokens rest() {
        int mark = index;
        index = limit;
        return since(mark);
    }

    public String text() {
        return source.substring(base, end.end());
    }

    public Token peek() {
        return peek(0);
    }

    public Token peek(int ahead) {
        return index + ahead < limit ? tokens.get(index + ahead) : end;
    }

    /** The next token if it is a word, else "". */
    public String word() {
        Token token = peek();
        return token.kind() == Token.Kind.WORD ? token.value() : "";
    }

    public Token next() {
        if (atEnd()) {
            throw unexpected();
        }
        return tokens.get(index++);
    }

    public boolean atEnd() {
        return index >= limit;
    }

    public boolean at(String text) {
        return peek().is(text);
    }

    public boolean at(String text, String following) {
        return at(text) && peek(1).is(following);
    }

    public boolean accept(String text) {
        boolean found = at(text);
        index += found ? 1 : 0;
        return found;
    }

    /** Takes the whole sequence or nothing. */
    public boolean accept(String... sequence) {
        for (int i = 0; i < sequence.length; i++) {
            if (!peek(i).is(sequence[i])) {
                return false;
            }
        }
        index += sequence.length;
        return true;
    }

    /** Takes one of the choices, if one is next. */
    public boolean acceptAny(String... choices) {
        for (String choice : choices) {
            if (accept(choice)) {
                return true;
            }
        }
        return false;
    }

    public void expect(String text) {
        require(accept(text));
    }

    public void require(boolean found) {
        if (!found) {
            throw unexpected();
        }
    }

    public int mark() {
        return index;
    }

    public void reset(int mark) {
        index = mark;
    }

    /** Where the next token starts. */
    public int start() {
        return peek().start() - base;
    }

    /** Where the last token taken ends. */
    public int end() {
        return index == first ? 0 : tokens.get(index - 1).end() - base;
    }

    public Span spanFrom(int start) {
        return new Span(start, end());
    }

    /** Skips a token, or all that stands in the parentheses or brackets that it opens. */
    public void skip() {
        int open = 0;
        do {
            Token token = next();
            open += token.is("(") || token.is("[") ? 1 : token.is(")") || token.is("]") ? -1 : 0;
        } while (open > 0);
    }

    /** A name that is not a reserved word. */
    public String identifier() {
        require(Keywords.namesColumn(peek()));
        return next().value();
    }

    /** A name where even a reserved word is one. */
    public String label() {
        require(peek().isName());
        return next().value();
    }

    public boolean atName() {
        return Keywords.namesFunction(peek());
    }

    public Name name() {
        int start = start();
        require(atName());
        String head = next().value();
        if (!at(".") || !peek(1).isName()) {
            return new Name(spanFrom(start), List.of(head));
        }
        List<String> parts = new ArrayList<>(List.of(head));
        while (peek(1).isName() && accept(".")) {
            parts.add(next().value());
        }
        return new Name(spanFrom(start), List.copyOf(parts));
    }

    /** One or more items with commas between them. */
    public <T> List<T> list(Function<Tokens, T> item) {
        T head = item.apply(this);
        if (!at(",")) {
            return List.of(head);
        }
        List<T> items = new ArrayList<>();
        items.add(head);
        while (accept(",")) {
            items.add(item.apply(this));
        }
        return List.copyOf(items);
    }

    public <T> List<T> parenthesizedList(Function<Tokens, T> item) {
        expect("(");
        List<T> items = list(item);
        expect(")");
        return items;
    }

    /** Names in parentheses, if any follow. */
    List<String> optionalNames() {
        return at("(") ? parenthesizedList(Tokens::identifier) : List.of();
    }

    /** A keyword and a list, if the keyword is next. GROUP and ORDER come with their BY. */
    <T extends Syntax> Clause<T> clause(String keyword, Function<Tokens, T> item) {
        int start = start();
        if (!accept(keyword)) {
            return absent();
        }
        if (keyword.equals("group") || keyword.equals("order")) {
            expect("by");
        }
        List<T> items = list(item);
        return new Clause<>(spanFrom(start), items);
    }

    <T extends Syntax> Clause<T> absent() {
        return Clause.absent(end());
    }

    /** Whether a parenthesis is next that holds a query and nothing else. */
    boolean atSubquery() {
        if (!at("(") || !peek(1).is("(")) {
            return at("(") && QueryParentheses.startsQuery(peek(1), peek(2));
        }
        if (queryParentheses == null) {
            queryParentheses = QueryParentheses.find(tokens.subList(first, limit));
        }
        return queryParentheses.get(index - first);
    }

    void descend() {
        if (++depth > Syntax.MAX_DEPTH) {
            throw tooDeep();
        }
    }

    void ascend() {
        depth--;
    }

    /** Chains of mixed operators, casts or joins make a deep tree without making the parser descend. */
    <T extends Syntax> T checkDepth(T tree) {
        if (limit - first > Syntax.MAX_DEPTH / 2) {
            checkDepth(tree, 1);
        }
        return tree;
    }

    private static void checkDepth(Syntax node, int level) {
        if (level > Syntax.MAX_DEPTH) {
            throw tooDeep();
        }
        for (Syntax child : node.children()) {
            checkDepth(child, level + 1);
        }
    }

    private static SqlError tooDeep() {
        return new SqlError(
                        SqlState.STATEMENT_TOO_COMPLEX,
                        "cleave: the statement is nested more than " + Syntax.MAX_DEPTH + " levels deep")
                .withHint("Use fewer levels of parentheses, subqueries, joins or alternating operators.");
    }

    @Nullable
    Into into() {
        return into;
    }

    void found(Into clause) {
        into = clause;
    }

    public SqlError unexpected() {
        Token token = peek();
        String problem = token.kind() == Token.Kind.INVALID ? token.value() : "syntax error";
        String place =
                atEnd() ? " at end of input" : " at or near \"" + token.span().of(source) + '"';
        return new SqlError(SqlState.SYNTAX_ERROR, problem + place);
    }
}
