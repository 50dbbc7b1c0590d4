package dev.cleave.plan.utility;

import dev.cleave.error.SqlError;
import dev.cleave.plan.Routing;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Token;
import dev.cleave.sql.Tokens;
import dev.cleave.wire.Scram;
import java.util.Base64;
import java.util.regex.Pattern;

/** CREATE and ALTER ROLE. Each node would salt a password in its own way, but logging in needs one verifier on all. */
final class RoleCommands {
    private static final int SALT_BYTES = 16;
    private static final int ITERATIONS = 4096;
    private static final Pattern STORED_AS_GIVEN = Pattern.compile(
            "|md5[0-9a-f]{32}|SCRAM-SHA-256\\$\\d+:[A-Za-z0-9+/]+=*\\$[A-Za-z0-9+/]{43}=:[A-Za-z0-9+/]{43}=");

    private RoleCommands() {}

    static boolean areNext(Tokens in) {
        return in.at("role") || in.at("group") || (in.at("user") && !isUserMapping(in));
    }

    private static boolean isUserMapping(Tokens in) {
        return in.peek(1).is("mapping") && (in.peek(2).is("for") || in.peek(2).is("if"));
    }

    static Routing route(UtilityCommand command) {
        Tokens in = command.in;
        command.changes(Residence.EVERYWHERE);
        in.next();
        in.next();
        if (in.accept("in", "database")) {
            return ServerObjects.namingDatabase(command);
        }
        if (command.hasOneNode()
                || in.at("set")
                || !command.skipPast("password")
                || !in.peek().isString()) {
            return command.on(Residence.EVERYWHERE);
        }
        Token password = in.peek();
        if (password.kind() == Token.Kind.BYTE_STRING) {
            throw SqlError.refusal("a password with byte escapes is not supported", "Write the characters themselves.");
        } else if (STORED_AS_GIVEN.matcher(password.value()).matches()) {
            return command.on(Residence.EVERYWHERE);
        }
        return UtilityRouting.late(command.flags(), bindings -> {
            String hashed = new Splice(command.text)
                    .replace(password.span(), Quote.literal(verifier(password.value())))
                    .apply();
            return command.plan(hashed, command.cluster.otherNodes(), hashed);
        });
    }

    private static String verifier(String password) {
        Base64.Encoder base64 = Base64.getEncoder();
        Scram.Salt salt = new Scram.Salt(base64.encodeToString(Scram.random(SALT_BYTES)), ITERATIONS);
        return Scram.Keys.of(password, salt).verifier();
    }
}
