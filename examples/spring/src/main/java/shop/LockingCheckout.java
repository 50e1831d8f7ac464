package shop;

import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.server.ResponseStatusException;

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
  public void buyNow(String id, Cart cart) {
    cart.products().forEach((product, quantity) -> {
      if (products.lockStock(product).orElse(0) < quantity) {
        throw new ResponseStatusException(HttpStatus.CONFLICT, "Sold out");
      }
      products.take(product, quantity);
    });
    orders.insert(id, cart, "paid");
  }
}
