package io.hotrow;

import java.util.List;

/** The sale of these rows has ended. */
public final class ClosedException extends RowsRefusedException {
  public ClosedException(String message, List<Row> rows) {
    super("closed", message, rows);
  }
}
