package io.hotrow;

/** An order from one pool. {@link #hold} or {@link #reserve} sends it. */
public final class PoolOrder extends AbstractOrder<PoolOrder> {
  PoolOrder(Pool pool, String id) {
    super(pool, id);
  }

  public PoolOrder take(Object key) {
    return take(key, 1);
  }

  public PoolOrder take(Object key, long quantity) {
    return take(Item.of(key, quantity));
  }

  @Override
  PoolOrder self() {
    return this;
  }
}
