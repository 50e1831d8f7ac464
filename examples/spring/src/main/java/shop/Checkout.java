package shop;

import io.hotrow.Hotrow;
import io.hotrow.Item;
import io.hotrow.Order;
import io.hotrow.Reservation;
import io.hotrow.spring.lock.DistributedLock;
import java.time.Duration;
import org.springframework.stereotype.Service;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * An order from the cart to the refund. Its id is also its reservation's, so a step that fails may be repeated.
 *
 * <p>Each step calls hotrow before it starts a transaction, because the foreign keys of an order lock the rows that hotrow
 * needs. The lock on the order's id keeps two clicks from saving its lines in the wrong order.
 */
@Service
class Checkout {
  private static final Duration TIME_TO_PAY = Duration.ofMinutes(10);

  private final Hotrow hotrow;
  private final Orders orders;
  private final TransactionTemplate transaction;

  Checkout(Hotrow hotrow, Orders orders, TransactionTemplate transaction) {
    this.hotrow = hotrow;
    this.orders = orders;
    this.transaction = transaction;
  }

  /** If this process dies before it has saved the order, the hold expires. */
  @DistributedLock(key = "'order:' + #id", waitTime = "5s")
  public void place(String id, Cart cart) {
    hold(id, cart);
    if (!orders.exists(id)) {
      transaction.executeWithoutResult(status -> {
        orders.insert(id, cart, "unpaid");
        hotrow.job("remind").newTask(id).payload(new Reminder(cart.user())).delay(Duration.ofMinutes(5)).enqueueInTransaction();
      });
    }
  }

  @DistributedLock(key = "'order:' + #id", waitTime = "5s")
  public void change(String id, String edit, long product, long quantity) {
    Reservation changed = hotrow.stock().amend(id, edit).set(Item.of(product, quantity).in("products")).apply();
    orders.replaceLines(changed);
  }

  /** Confirms the products, the coupon and the points, in the commit that changes the order's status. */
  public void pay(String id, String payment) {
    hotrow.workflow("orders").action(id, "pay").id(payment).apply();
  }

  /** Places an order that is already paid. The order and its stock commit together, or neither does. */
  @DistributedLock(key = "'order:' + #id", waitTime = "5s")
  public void buyNow(String id, Cart cart) {
    Reservation hold = hold(id, cart);
    if (hold.state() == Reservation.State.CONFIRMED) {
      return; // An earlier click has placed this order.
    }
    transaction.executeWithoutResult(status -> {
      hotrow.claim(hold);
      orders.insert(id, cart, "paid");
    });
  }

  @DistributedLock(key = "'order:' + #id", waitTime = "5s")
  public void takeBack(String id, String receipt, long product, long quantity) {
    orders.replaceLines(hotrow.stock().refund(id, receipt, Item.of(product, quantity).in("products")));
  }

  /** Returns all that the order still has. */
  public void refund(String id) {
    hotrow.workflow("orders").action(id, "refund").id("refund-" + id).actor("support").apply();
  }

  private Reservation hold(String id, Cart cart) {
    Order order = hotrow.order(id).user(cart.user());
    cart.products().forEach((product, quantity) -> order.take("products", product, quantity));
    if (cart.coupon() != null) {
      order.take("coupons", cart.coupon());
    }
    if (cart.points() != null) {
      order.take("points", cart.user(), cart.points());
    }
    return order.hold(TIME_TO_PAY);
  }
}
