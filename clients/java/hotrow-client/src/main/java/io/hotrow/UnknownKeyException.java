package io.hotrow;

import java.util.List;

/** No row has these keys. */
public final class UnknownKeyException extends RowsRefusedException {
  public UnknownKeyException(String message, List<Row> rows) {
    super("unknown_key", message, rows);
  }
}
