package shop;

import java.time.Duration;
import org.springframework.stereotype.Service;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * The shop with hotrow. Only winners open a transaction, and it locks no product. If it fails, or this process dies,
 * the same order can be sent again; if it is not, the hold lapses and its units come back.
 */
@Service
class Checkout {
  private final Pool pool;
  private final Orders orders;
  private final TransactionTemplate transaction;

  Checkout(Pool pool, Orders orders, TransactionTemplate transaction) {
    this.pool = pool;
    this.orders = orders;
    this.transaction = transaction;
  }

  public Order place(Order order) throws InterruptedException {
    pool.hold(order, Duration.ofMinutes(1));
    return transaction.execute(status -> {
      if (orders.claimHold(pool.name(), order.getId()) == 1) return orders.save(order);
      // Either an earlier try of this order has claimed the hold, or it has lapsed.
      return orders.findById(order.getId()).orElseThrow(() -> new Refusal(409, "wrong_state"));
    });
  }
}
