package dev.cleave.plan;

import dev.cleave.model.Relation;
import dev.cleave.model.Schema;
import dev.cleave.plan.bind.Context;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Token;
import java.util.List;

/** Tells from the words of a step whether it may read a table. That is far quicker than analysing it, and errs to yes. */
public record TableNames(Schema schema, boolean standardStrings) {
    public boolean areIn(String sql) {
        List<Token> tokens = Lexer.tokens(sql, standardStrings);
        for (int i = 1; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            Token before = tokens.get(i - 1);
            Token after = tokens.get(Math.min(i + 1, tokens.size() - 1));
            if (token.isName() && !before.is("as") && !before.is("into") && !after.is(".")) {
                if (after.is("(") ? isRoutine(token.value()) || isTable(token.value()) : isTable(token.value())) {
                    return true;
                }
            }
        }
        return false;
    }

    private boolean isTable(String name) {
        return schema.relationsNamed(name).values().stream()
                .anyMatch(relation -> !relation.schema().equals(Context.CLEAVE)
                        && relation.kind() != Relation.Kind.SYSTEM
                        && relation.kind() != Relation.Kind.INDEX);
    }

    private boolean isRoutine(String name) {
        return schema.routinesNamed(name).stream()
                .anyMatch(routine -> !routine.schema().equals(Context.CLEAVE));
    }
}
