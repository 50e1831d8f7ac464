package shop;

import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** An order has its number before the buyer presses the button, so that a second click is the same order. */
@RestController
class Routes {
  private final Products products;
  private final Checkout checkout;
  private final LockingCheckout lockingCheckout;

  Routes(Products products, Checkout checkout, LockingCheckout lockingCheckout) {
    this.products = products;
    this.checkout = checkout;
    this.lockingCheckout = lockingCheckout;
  }

  @PutMapping("/orders/{id}")
  public Order buy(@PathVariable long id, @RequestParam long product) throws InterruptedException {
    return checkout.place(new Order("order-" + id, product, 1));
  }

  @PutMapping("/locking/orders/{id}")
  public Order buyWithLock(@PathVariable long id, @RequestParam long product) {
    return lockingCheckout.place(new Order("order-" + id, product, 1));
  }

  @GetMapping("/products/{id}")
  public Product show(@PathVariable long id) {
    return products.findById(id).orElseThrow(() -> new Refusal(404, "unknown_key"));
  }

  @PutMapping("/products/{id}")
  @Transactional
  public void rename(@PathVariable long id, @RequestParam String name) {
    show(id).rename(name);
  }
}
