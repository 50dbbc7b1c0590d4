package dev.cleave.sql;

import dev.cleave.sql.Statement.Option;
import java.util.ArrayList;
import java.util.List;

/** COPY, with its options in parentheses or in the older spelling without. */
final class CopyCommand {
    private static final Option BINARY = new Option("format", List.of("binary"), false);

    private CopyCommand() {}

    static Statement read(Tokens in) {
        in.next();
        List<Option> options = new ArrayList<>();
        if (in.accept("binary")) {
            options.add(BINARY);
        }
        int start = in.start();
        Statement.Dml query = in.at("(") ? query(in) : null;
        Name table = query == null ? in.name() : null;
        List<String> columns = query == null ? in.optionalNames() : List.of();
        Span source = in.spanFrom(start);
        boolean from = query == null && in.accept("from");
        in.require(from || in.accept("to"));
        boolean program = in.accept("program");
        boolean client = !program && in.acceptAny("stdin", "stdout");
        if (!client) {
            string(in);
        }
        if (in.accept("using", "delimiters") || in.accept("delimiters")) {
            options.add(new Option("delimiter", List.of(string(in)), false));
        }
        in.accept("with");
        if (in.at("(")) {
            options.addAll(in.parenthesizedList(CopyCommand::option));
        } else {
            while (!in.atEnd() && !in.at("where")) {
                options.add(olderOption(in));
            }
        }
        Clause<Expr> where = Expressions.condition(in, "where");
        where.items().forEach(in::checkDepth);
        return new Statement.Copy(in.text(), source, table, columns, query, from, client, List.copyOf(options), where);
    }

    private static Statement.Dml query(Tokens in) {
        int open = in.mark();
        in.skip();
        int after = in.mark();
        in.reset(after - 1);
        in.require(in.at(")"));
        Tokens inner = in.since(open + 1);
        in.reset(after);
        Query query = inner.checkDepth(Reads.query(inner));
        inner.require(inner.atEnd());
        return new Statement.Dml(inner.text(), query);
    }

    static Option option(Tokens in) {
        String name = in.label();
        if (in.accept("*")) {
            return new Option(name, List.of(), true);
        } else if (in.at(",") || in.at(")")) {
            return new Option(name, List.of(), false);
        }
        return new Option(name, in.at("(") ? in.parenthesizedList(CopyCommand::value) : List.of(value(in)), false);
    }

    private static String value(Tokens in) {
        String sign = !in.accept("+") && in.accept("-") ? "-" : "";
        in.require(in.peek().kind() != Token.Kind.PUNCTUATION);
        return sign + in.next().value();
    }

    private static Option olderOption(Tokens in) {
        String word = in.word();
        if (in.acceptAny("binary", "csv")) {
            return new Option("format", List.of(word), false);
        } else if (in.acceptAny("freeze", "header")) {
            return new Option(word, List.of(), false);
        } else if (in.acceptAny("delimiter", "null", "quote", "escape", "encoding")) {
            in.accept("as");
            return new Option(word, List.of(string(in)), false);
        }
        in.expect("force");
        String name = in.at("quote") ? "force_quote" : in.accept("not") ? "force_not_null" : "force_null";
        in.require(in.acceptAny("quote", "null"));
        boolean all = in.accept("*");
        return new Option(name, all ? List.of() : in.list(Tokens::identifier), all);
    }

    private static String string(Tokens in) {
        in.require(in.peek().isString());
        return in.next().value();
    }
}
