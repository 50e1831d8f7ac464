package io.hotrow;

import java.sql.SQLException;

/** A statement on the caller's own connection has failed. The cause is the driver's exception. */
public final class SqlFailedException extends HotrowException {
  SqlFailedException(String action, SQLException cause) {
    super("sql_failed", "Could not " + action + ": " + cause.getMessage(), cause);
  }

  @Override
  public synchronized SQLException getCause() {
    return (SQLException) super.getCause();
  }
}
