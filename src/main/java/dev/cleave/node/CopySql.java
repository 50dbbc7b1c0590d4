package dev.cleave.node;

import dev.cleave.error.SqlError;
import java.sql.SQLException;
import org.postgresql.copy.CopyManager;

/** A connection that can also run COPY. */
public interface CopySql extends NodeSql {
    /** {@link #failure} translates what it throws. */
    CopyManager copying() throws SQLException;

    SqlError failure(SQLException e);
}
