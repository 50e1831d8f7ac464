package io.hotrow;

import java.util.List;

/** The order would exceed the user's limit for these rows. */
public final class LimitReachedException extends RowsRefusedException {
  public LimitReachedException(String message, List<Row> rows) {
    super("limit_reached", message, rows);
  }
}
