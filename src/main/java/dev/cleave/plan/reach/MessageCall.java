package dev.cleave.plan.reach;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Access;
import dev.cleave.model.Cluster;
import dev.cleave.model.Keyspace;
import dev.cleave.model.Locality;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Position;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Effect;
import dev.cleave.plan.Effects;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Routing;
import dev.cleave.plan.Touch;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Site;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Statement;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The statement that runs a message's function on the owner of a position, which is its first parameter. Sending is the
 * promise that {@code route_function} makes, so the function is held to the rules of a routed one.
 */
public final class MessageCall implements Routing {
    private static final Pattern STATEMENT =
            Pattern.compile("(?s)SELECT cleave\\.deliver\\((\\d{1,9}), \\$1, (.*) IS NULL\\)");
    private static final Pattern HEX = Pattern.compile("(?:[0-9a-f]{2})*+");

    private final String text;
    private final @Nullable Keyspace keyspace;
    private final Footprint footprint;
    private final Effects effects;

    private MessageCall(Statement.Dml statement, @Nullable Keyspace keyspace, String call, Context context) {
        this.text = statement.text();
        this.keyspace = keyspace;
        Locality promise = keyspace == null ? null : new Locality.Routed(keyspace.name(), List.of());
        Site site = new Site(context, "the message", true, false, null, promise);
        Analysis analysis = new Analysis(new Reach(), site, text);
        footprint = analysis.footprint;
        footprint.add(Effect.WRITES);
        if (keyspace == null) {
            footprint.refuse("the keyspace of the message has been dropped", "Drop the message.");
        }
        statement.tree().walk(node -> {
            if (node instanceof Expr.Call named
                    && context.routines(named.name().parts()).isEmpty()) {
                footprint.add(Effect.NAMES_UNKNOWN_OBJECT);
                footprint.refuse(
                        Footprint.the("function", named.name().last()) + " of the message does not exist",
                        "Create it, or drop the message.");
            }
        });
        analysis.reach.code(call, site);
        analysis.settleCurrvals();
        effects = footprint.effects();
    }

    public static String statement(int keyspace, String call) {
        return "SELECT cleave.deliver(" + keyspace + ", $1, " + call + " IS NULL)";
    }

    /** Null for any other statement. */
    public static @Nullable Routing of(Statement.Dml statement, Context context) {
        Matcher parts = STATEMENT.matcher(statement.text());
        if (!parts.matches()) {
            return null;
        }
        int id = Integer.parseInt(parts.group(1));
        Keyspace keyspace = context.cluster().keyspaces().values().stream()
                .filter(each -> each.id() == id)
                .findAny()
                .orElse(null);
        return new MessageCall(statement, keyspace, parts.group(2), context);
    }

    @Override
    public Effects effects() {
        return effects;
    }

    @Override
    public @Nullable String oneNode(Parameters parameters, String preferred) {
        if (keyspace == null || footprint.obstacle() != null) {
            return null;
        }
        Position position = positionIn(parameters);
        String owner = keyspace.placement().ownerOf(position);
        return keyspace.dropped().contains(position) || (footprint.needsHome() && !owner.equals(Cluster.HOME))
                ? null
                : owner;
    }

    @Override
    public List<Touch> touches() {
        return keyspace == null
                ? List.of()
                : List.of(new Touch(
                        keyspace,
                        new Access(Access.Kind.WRITE, 0, false),
                        parameters -> null,
                        parameters -> Intervals.of(Interval.startingWith(positionIn(parameters)))));
    }

    @Override
    public Plan plan(Bindings bindings) {
        footprint.throwObstacle();
        String node = oneNode(bindings.parameters(), bindings.preferred());
        if (node != null) {
            return new Plan.Task(node, text);
        } else if (keyspace != null && keyspace.dropped().contains(positionIn(bindings.parameters()))) {
            throw new SqlError(
                    SqlState.LOCK_NOT_AVAILABLE, "cleave: the key of the message is among rows that are being dropped");
        }
        throw SqlError.refusal(
                "the function of a message runs on the node of its key, but " + footprint.homeNeeds.get(0) + " needs "
                        + Cluster.HOME,
                "Shard the table in that keyspace, or replicate it if it is only read.");
    }

    private static Position positionIn(Parameters parameters) {
        byte[] value = parameters.value(0);
        String hex = value == null ? "?" : new String(value, US_ASCII);
        if (!HEX.matcher(hex).matches()) {
            throw SqlError.refusal("cleave.deliver is internal to Cleave", "Call cleave.send.");
        }
        return Position.ofHex(hex);
    }
}
