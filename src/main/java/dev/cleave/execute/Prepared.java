package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.plan.Scope;
import dev.cleave.sql.Statement;
import dev.cleave.wire.Encoding;
import org.jspecify.annotations.Nullable;

/** One client's statement. It outlives epochs and settings, and takes a new shape when they change. */
public final class Prepared {
    private final boolean named;
    private Shape shape;
    private Scope scope;
    private byte @Nullable [] sql;
    private @Nullable Object identity;
    private @Nullable Description promised;
    private boolean keepsPromise = true;

    Prepared(Shape shape, Scope scope, byte @Nullable [] sql, boolean named) {
        this.shape = shape;
        this.scope = scope;
        this.sql = sql;
        this.named = named;
    }

    public Statement statement() {
        return shape.statement();
    }

    /** The description that the client has had or could have had, if any. */
    public @Nullable Description promised() {
        return promised;
    }

    Shape latestShape() {
        return shape;
    }

    boolean isNamed() {
        return named;
    }

    /** The shape at this epoch and scope. This is the hot path. */
    @SuppressWarnings("ReferenceEquality") // A session keeps one scope until a setting changes.
    Shape shapeAt(Epoch epoch, Scope scope) {
        if (shape.epoch() != epoch || this.scope != scope) {
            Shape old = shape;
            boolean sameMeaning = this.scope == scope
                    && old.epoch().cluster().schema() == epoch.cluster().schema();
            // As in PostgreSQL, parameters keep the types that they were first given.
            int[] types = promised == null || sameMeaning ? old.key().types() : promised.parameters();
            shape = epoch.shape(new Shape.Key(old.text(), types, scope), old::statement);
            this.scope = scope;
            if (!shape.hasSignatureOf(old)) {
                sql = null;
                identity = null;
                keepsPromise = promised == null;
            }
        }
        return shape;
    }

    /** Whether the shape has changed, and has yet to be compared with what the client knows. */
    boolean needsCheck() {
        return !keepsPromise;
    }

    /** Promises the client a description, or fails as PostgreSQL does if it breaks an earlier promise. */
    void promise(Description description) {
        if (promised != null && !keepsPromise && !promised.hasResultOf(description)) {
            // Drivers recognise this error by its routine, and prepare the statement again.
            throw new SqlError(SqlState.FEATURE_NOT_SUPPORTED, "cached plan must not change result type")
                    .with(SqlError.ROUTINE, "RevalidateCachedQuery");
        }
        promised = description;
        keepsPromise = true;
    }

    byte[] sql(Encoding encoding) {
        if (sql == null) {
            sql = encoding.encode(shape.text());
        }
        return sql;
    }

    Object identity() {
        if (identity == null) {
            identity = shape.identityForNewClient();
        }
        return identity;
    }
}
