package io.hotrow;

import java.math.BigDecimal;
import java.util.List;

/** There is too little stock. */
public final class SoldOutException extends RefusedException {
  /**
   * A line that is short. {@code pool} is null unless the call was one of {@link Order} or {@link Stock}. A line that asked
   * for any matching row has its filter in {@code any}, and a null {@code key}.
   */
  public record Shortage(String pool, Key key, Json any, long requested, BigDecimal available) {}

  private final transient List<Shortage> items;

  public SoldOutException(String message, List<Shortage> items) {
    super("sold_out", message);
    this.items = List.copyOf(items);
  }

  public List<Shortage> items() {
    return items;
  }
}
