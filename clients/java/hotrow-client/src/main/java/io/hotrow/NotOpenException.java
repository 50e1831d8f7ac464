package io.hotrow;

import java.util.List;

/** The sale of these rows has not begun. */
public final class NotOpenException extends RowsRefusedException {
  public NotOpenException(String message, List<Row> rows) {
    super("not_open", message, rows);
  }
}
