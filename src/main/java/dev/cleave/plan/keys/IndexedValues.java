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
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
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
                    .filter(filter -> reader.valuesOf(filter) != null)
                    .findFirst()
                    .orElse(null);
            if (condition == null) {
                return null;
            }
            parts.add(Objects.requireNonNull(reader.valuesOf(condition)));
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
        /** Null if a row could pass the condition with any value. */
        @Nullable
        Elements valuesOf(Expr condition) {
            if (!(condition instanceof Expr.Operator operator)
                    || operator.operands().size() < 2) {
                return null;
            }
            List<Expr> all = operator.operands();
            List<Expr> rest = all.subList(1, all.size());
            return switch (operator.name()) {
                case "AND" -> first(all.stream().map(this::valuesOf).toList());
                case "OR" -> union(all.stream().map(this::valuesOf).toList());
                case "=" -> equated(all.get(0), all.get(1));
                case "IN" ->
                    union(rest.stream().map(item -> equated(all.get(0), item)).toList());
                case "= ANY" -> terms.isPart(all.get(0), part) ? among(all.get(1)) : null;
                default -> null;
            };
        }

        private @Nullable Elements equated(Expr left, Expr right) {
            if (left instanceof Expr.Row && right instanceof Expr.Row) {
                List<Expr> lefts = Equalities.partsOf(left);
                List<Expr> rights = Equalities.partsOf(right);
                List<@Nullable Elements> pairs = new ArrayList<>();
                for (int i = 0; i < lefts.size() && lefts.size() == rights.size(); i++) {
                    pairs.add(equated(lefts.get(i), rights.get(i)));
                }
                return first(pairs);
            }
            return terms.isPart(left, part) ? one(right) : terms.isPart(right, part) ? one(left) : null;
        }

        private @Nullable Elements one(Expr written) {
            KeyReader.Constant constant = keys.value(written);
            if (constant == KeyReader.Constant.UNREADABLE
                    || (constant.equals(new KeyReader.Known(KeyValue.NULL))
                            && terms.context().setting("transform_null_equals").equals("on"))) {
                return null;
            }
            return parameters -> {
                KeyValue value = constant.read(parameters);
                return value == null ? null : value instanceof KeyValue.Null ? Set.of() : Set.of(value);
            };
        }

        private @Nullable Elements among(Expr array) {
            Elements elements = keys.elements(array);
            return elements == Elements.UNREADABLE ? null : elements;
        }

        private static @Nullable Elements first(List<? extends @Nullable Elements> options) {
            for (Elements option : options) {
                if (option != null) {
                    return option;
                }
            }
            return null;
        }

        private static @Nullable Elements union(List<? extends @Nullable Elements> alternatives) {
            if (alternatives.stream().anyMatch(Objects::isNull)) {
                return null;
            }
            return parameters -> {
                Set<KeyValue> all = new HashSet<>();
                for (Elements alternative : alternatives) {
                    Set<KeyValue> values = Objects.requireNonNull(alternative).read(parameters);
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
