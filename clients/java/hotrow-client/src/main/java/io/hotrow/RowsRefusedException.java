package io.hotrow;

import java.util.List;

/** A refusal that names the rows which caused it. */
public abstract class RowsRefusedException extends RefusedException {
  /** {@code pool} is null unless the call was one of {@link Order} or {@link Stock}. */
  public record Row(String pool, Key key) {}

  private final transient List<Row> rows;

  RowsRefusedException(String code, String message, List<Row> rows) {
    super(code, message);
    this.rows = List.copyOf(rows);
  }

  public List<Row> rows() {
    return rows;
  }

  public List<Key> keys() {
    return rows.stream().map(Row::key).toList();
  }
}
