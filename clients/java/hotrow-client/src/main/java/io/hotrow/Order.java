package io.hotrow;

/** An order whose lines may come from several pools. {@link #hold} or {@link #reserve} sends it. */
public final class Order extends AbstractOrder<Order> {
  Order(Stock stock, String id) {
    super(stock, id);
  }

  public Order take(String pool, Object key) {
    return take(pool, key, 1);
  }

  public Order take(String pool, Object key, long quantity) {
    return take(Item.of(key, quantity).in(pool));
  }

  @Override
  Order self() {
    return this;
  }
}
