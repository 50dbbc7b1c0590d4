package dev.cleave.plan.bind;

import dev.cleave.plan.Bindings;
import dev.cleave.plan.exchange.Piece;
import dev.cleave.plan.keys.Answers;
import dev.cleave.plan.keys.Question;
import dev.cleave.sql.Query;
import dev.cleave.sql.Span;
import dev.cleave.sql.Splice;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A text that plans may have to rewrite (the client's statement, or the query of a view) and the places in it. */
public final class Fragment {
    public final String text;
    public final List<Reference> references = new ArrayList<>();
    public final List<Substitution> substitutions = new ArrayList<>();
    /** The values in it that a node may be asked for. */
    public final Map<Question.Subject, Question> questions = new HashMap<>();
    /** Each after those inside it. */
    public final List<Piece> pieces = new ArrayList<>();
    /** The queries in it that have a GROUP BY or a DISTINCT, each before those in its expressions. */
    public final List<Block> groupings = new ArrayList<>();

    /** The keyword of each {@code TABLE t}, which takes only a name. */
    public final List<Span> tableKeywords = new ArrayList<>();

    /** How many of the substitutions are calls of {@code currval} or {@code lastval}. */
    public int currvals;

    Fragment(String text) {
        this.text = text;
    }

    /** The piece that a query has been bound as. */
    public Piece pieceOf(Query query) {
        int i = pieces.size() - 1;
        while (pieces.get(i).query() != query) {
            i--;
        }
        return pieces.get(i);
    }

    /** A result column has this name without an alias, so it may have it from a call that was found since. */
    void keepName(String name, int since) {
        for (int i = since; i < substitutions.size(); i++) {
            Substitution call = substitutions.get(i);
            if (name.equals(call.function())) {
                substitutions.set(i, new Substitution.Named(call, name));
            }
        }
    }

    /** The text with the client's clock, its sequence values and a node's answers in place, ready for further edits. */
    public Splice edit(Analysis analysis, Bindings bindings) {
        Splice splice = new Splice(text);
        // Of two edits of one span, such as a now() that was asked for, the first counts.
        Answers.substitute(questions.values(), bindings.parameters(), splice);
        for (Substitution substitution : substitutions) {
            String value = substitution.sql(text, analysis, bindings);
            if (value != null) {
                splice.replace(substitution.span(), value);
            }
        }
        return splice;
    }
}
