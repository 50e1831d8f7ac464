package shop;

import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** The shop before hotrow: buyers take turns at the row's lock. It can run beside Checkout while you move over. */
@Service
class LockingCheckout {
  private final Products products;
  private final Orders orders;

  LockingCheckout(Products products, Orders orders) {
    this.products = products;
    this.orders = orders;
  }

  @Transactional
  public Order place(Order order) {
    Integer stock = products.lockStock(order.getProductId());
    if (stock == null || stock < order.getQuantity()) throw new Refusal(409, "sold_out");
    products.take(order.getProductId(), order.getQuantity());
    return orders.save(order);
  }
}
