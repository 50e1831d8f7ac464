package io.hotrow;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.OptionalLong;

/** The statements that run on the caller's own connection, against hotrow's tables. {@code prefix} has been validated. */
record Tables(Connection connection, String prefix) {
  private static final int SQLITE_CONSTRAINT = 19;

  /** Claims in every pool, in order. So two claims conflict even if one saw the hold before an amendment added a pool. */
  void claim(List<String> pools, String id) {
    String sql = "UPDATE " + prefix + "reservation SET state = 'claimed' WHERE pool = ? AND id = ? AND state = 'held'";
    try {
      requireTransaction("A claim");
      if (pools.isEmpty()) {
        throw new NotClaimedException(id);
      }
      for (String pool : pools) {
        if (update(sql, pool, id) != 1) {
          throw new NotClaimedException(id);
        }
      }
    } catch (SQLException e) {
      throw new SqlFailedException("claim the hold " + id, e);
    }
  }

  /** A stale token writes NULL, which breaks a constraint. */
  void fence(String name, long token) {
    String table = prefix + "fence";
    try {
      requireTransaction("A fence");
      String onConflict = isMysql()
          ? "ON DUPLICATE KEY UPDATE token = IF(VALUES(token) >= token, VALUES(token), NULL)"
          : "ON CONFLICT (name) DO UPDATE SET token = CASE WHEN excluded.token >= " + table + ".token THEN excluded.token END";
      update("INSERT INTO " + table + " (name, token) VALUES (?, ?) " + onConflict, name, token);
    } catch (SQLException e) {
      throw isConstraintViolation(e) ? new FencedException(name, token, e) : new SqlFailedException("fence the lock " + name, e);
    }
  }

  /** {@code payload} and {@code traceparent} may be null. */
  void insertTask(String job, String id, long dueMs, String payload, String traceparent) {
    String insert = "INSERT INTO " + prefix + "task (job, id, due_ms, payload";
    try {
      requireTransaction("An enqueue on a connection");
      if (traceparent == null) {
        update(insert + ") VALUES (?, ?, ?, ?)", job, id, dueMs, payload);
      } else {
        update(insert + ", traceparent) VALUES (?, ?, ?, ?, ?)", job, id, dueMs, payload, traceparent);
      }
    } catch (SQLException e) {
      throw isConstraintViolation(e) ? new IdReusedException("The job " + job + " already has a task with the id " + id)
          : new SqlFailedException("enqueue the task " + id, e);
    }
  }

  OptionalLong cursor(String consumer, String source) {
    String sql = "SELECT last_id FROM " + prefix + "cursor WHERE consumer = ? AND source = ?";
    try (PreparedStatement statement = connection.prepareStatement(sql);
        ResultSet rows = bind(statement, consumer, source).executeQuery()) {
      return rows.next() ? OptionalLong.of(rows.getLong(1)) : OptionalLong.empty();
    } catch (SQLException e) {
      throw new SqlFailedException("read the cursor of " + consumer, e);
    }
  }

  boolean moveCursor(String consumer, String source, OptionalLong from, long to) {
    try {
      requireTransaction("Moving a cursor");
      if (from.isPresent()) {
        String sql = "UPDATE " + prefix + "cursor SET last_id = ? WHERE consumer = ? AND source = ? AND last_id = ?";
        return update(sql, to, consumer, source, from.getAsLong()) == 1;
      }
      String row = "INTO " + prefix + "cursor (consumer, source, last_id) VALUES (?, ?, ?)";
      return update(isMysql() ? "INSERT IGNORE " + row : "INSERT " + row + " ON CONFLICT DO NOTHING", consumer, source, to) == 1;
    } catch (SQLException e) {
      throw new SqlFailedException("move the cursor of " + consumer, e);
    }
  }

  /** A savepoint cannot be released once its transaction has been aborted or rolled back. */
  void requireSameTransaction(Runnable work) {
    try {
      update("SAVEPOINT hotrow_work");
      work.run();
      update("RELEASE SAVEPOINT hotrow_work");
    } catch (SQLException e) {
      throw new SqlFailedException("go on in the transaction. If the handler caught an SQL error, that error has ended it", e);
    }
  }

  private void requireTransaction(String what) throws SQLException {
    if (connection.getAutoCommit()) {
      throw new IllegalStateException(what + " must be part of a transaction, but the connection is in auto-commit mode");
    }
  }

  private boolean isMysql() throws SQLException {
    String product = connection.getMetaData().getDatabaseProductName();
    return product.equals("MySQL") || product.equals("MariaDB");
  }

  /** SQLite's driver gives no SQLSTATE. */
  private static boolean isConstraintViolation(SQLException e) {
    return e.getSQLState() == null ? e.getErrorCode() == SQLITE_CONSTRAINT : e.getSQLState().startsWith("23");
  }

  private int update(String sql, Object... values) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      return bind(statement, values).executeUpdate();
    }
  }

  private static PreparedStatement bind(PreparedStatement statement, Object... values) throws SQLException {
    for (int i = 0; i < values.length; i++) {
      statement.setObject(i + 1, values[i]);
    }
    return statement;
  }
}
