package io.hotrow;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Map;

/** A line of a request: some units of one row, or of any rows that match a filter. It is immutable. */
public final class Item {
  private final String pool;
  private final Key key;
  private final Json any;
  private final long quantity;
  private final Json data;

  private Item(String pool, Key key, Json any, long quantity, Json data) {
    this.pool = pool;
    this.key = key;
    this.any = any;
    this.quantity = quantity;
    this.data = data;
  }

  public static Item of(Object key, long quantity) {
    return new Item(null, Key.of(key), null, quantity, null);
  }

  /** Units of whichever rows have these values in their columns. The pool needs the setting {@code any}. */
  public static Item any(Map<String, ?> columns, long quantity) {
    Body filter = new Body();
    columns.forEach((column, value) -> filter.with(column, Key.of(value)));
    return new Item(null, null, Json.of(filter), quantity, null);
  }

  /** Names the line's pool, which the calls of {@link Stock} and {@link Order} need. */
  public Item in(String poolName) {
    return new Item(requireNonNull(poolName, "pool"), key, any, quantity, data);
  }

  /** Gives the line its own data, in place of the order's. */
  public Item data(Object value) {
    return new Item(pool, key, any, quantity, Json.of(value));
  }

  String pool() {
    return pool;
  }

  @JsonValue
  Body body() {
    return new Body().with("pool", pool).with("key", key).with("any", any).with("quantity", quantity).with("data", data);
  }
}
