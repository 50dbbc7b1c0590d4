package dev.cleave.plan.keys;

import dev.cleave.model.Column;
import dev.cleave.model.GlobalIndex;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.keys.KeyReader.Elements;
import dev.cleave.sql.Expr;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The values to which a table's own conditions hold each part of a global index.
 *
 * @param conditions those that say so, and those that a partial index may rest on
 */
public record IndexedValues(GlobalIndex index, List<Elements> parts, List<Expr> conditions) {
    /** Null unless every part is held to constants or parameters. */
    public static @Nullable IndexedValues of(GlobalIndex index, Reference table, Analysis analysis) {
        Context context = analysis.context;
        IndexTerms terms = new IndexTerms(table.relation, context, column -> {
            Field field = analysis.valueOf(column);
            return field.reference() == table && field.origin() != null
                    ? field.origin().name()
                    : null;
        });
        List<Elements> parts = new ArrayList<>();
        List<Expr> conditions = new ArrayList<>();
        for (GlobalIndex.Part part : index.parts()) {
            KeyType family = context.family(part.type());
            Column column = part.column() == null ? null : table.relation.column(part.column());
            if (!part.keyToken()
                    || family == null
                    || context.hasOwnEquality(column == null ? part.type() : column.type())) {
                return null;
            }
            Reader reader = new Reader(part, terms, KeyReader.comparing(analysis, family));
            Expr condition = table.filters.stream()
                    .filter(filter -> reader.valuesOf(filter) != Elements.UNREADABLE)
                    .findFirst()
                    .orElse(null);
            if (condition == null) {
                return null;
            }
            parts.add(reader.valuesOf(condition));
            conditions.add(condition);
        }
        return terms.imply(table.filters, index)
                ? new IndexedValues(index, parts, index.predicate() == null ? conditions : table.filters)
                : null;
    }

    /** Those of all combinations of the values; null if one cannot be read for certain, or they are too many. */
    public @Nullable Set<Long> tokens(Parameters parameters, int most) {
        Set<Long> tokens = Set.of(0L);
        for (Elements part : parts) {
            Set<KeyValue> values = part.read(parameters);
            if (values == null || (long) values.size() * tokens.size() > most) {
                return null;
            }
            Set<Long> longer = new TreeSet<>();
            tokens.forEach(seed -> values.forEach(value -> longer.add(value.token(seed))));
            tokens = longer;
        }
        return tokens;
    }

    private record Reader(GlobalIndex.Part part, IndexTerms terms, KeyReader keys) {
        /** {@link Elements#UNREADABLE} if a row could pass the condition with any value. */
        Elements valuesOf(Expr condition) {
            if (!(condition instanceof Expr.Operator operator)
                    || operator.operands().size() < 2) {
                return Elements.UNREADABLE;
            }
            List<Expr> all = operator.operands();
            return switch (operator.name()) {
                case "AND" -> first(all.stream().map(this::valuesOf));
                case "OR" -> union(all.stream().map(this::valuesOf).toList());
                case "=" -> equated(all.get(0), all.get(1));
                case "IN" ->
                    union(all.stream()
                            .skip(1)
                            .map(item -> equated(all.get(0), item))
                            .toList());
                case "= ANY" -> terms.isPart(all.get(0), part) ? keys.elements(all.get(1)) : Elements.UNREADABLE;
                default -> Elements.UNREADABLE;
            };
        }

        private Elements equated(Expr left, Expr right) {
            if (left instanceof Expr.Row && right instanceof Expr.Row) {
                List<Expr> lefts = Equalities.partsOf(left);
                List<Expr> rights = Equalities.partsOf(right);
                return first(IntStream.range(0, lefts.size() == rights.size() ? lefts.size() : 0)
                        .mapToObj(i -> equated(lefts.get(i), rights.get(i))));
            }
            return terms.isPart(left, part) ? one(right) : terms.isPart(right, part) ? one(left) : Elements.UNREADABLE;
        }

        private Elements one(Expr written) {
            KeyReader.Constant constant = keys.value(written);
            if (constant == KeyReader.Constant.UNREADABLE
                    || (constant.equals(new KeyReader.Known(KeyValue.NULL))
                            && terms.context().setting("transform_null_equals").equals("on"))) {
                return Elements.UNREADABLE;
            }
            return parameters -> {
                KeyValue value = constant.read(parameters);
                return value == null ? null : value instanceof KeyValue.Null ? Set.of() : Set.of(value);
            };
        }

        private static Elements first(Stream<Elements> options) {
            return options.filter(option -> option != Elements.UNREADABLE)
                    .findFirst()
                    .orElse(Elements.UNREADABLE);
        }

        private static Elements union(List<Elements> alternatives) {
            if (alternatives.contains(Elements.UNREADABLE)) {
                return Elements.UNREADABLE;
            }
            return parameters -> {
                Set<KeyValue> all = new HashSet<>();
                for (Elements alternative : alternatives) {
                    Set<KeyValue> values = alternative.read(parameters);
                    if (values == null) {
                        return null;
                    }
                    all.addAll(values);
                }
                return all;
            };
        }
    }
}
