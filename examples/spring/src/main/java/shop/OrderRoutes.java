package shop;

import io.hotrow.spring.limit.RateLimited;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Each order, edit and payment has its id before the buyer presses the button, so a second click repeats the first. */
@RestController
class OrderRoutes {
  private final Checkout checkout;
  private final LockingCheckout lockingCheckout;

  OrderRoutes(Checkout checkout, LockingCheckout lockingCheckout) {
    this.checkout = checkout;
    this.lockingCheckout = lockingCheckout;
  }

  @PutMapping("/orders/{id}")
  void place(@PathVariable String id, @RequestBody Cart cart) {
    checkout.place(id, cart);
  }

  @RateLimited(value = "edits", key = "#id")
  @PutMapping("/orders/{id}/edits/{edit}")
  void change(@PathVariable String id, @PathVariable String edit, @RequestParam long product, @RequestParam long quantity) {
    checkout.change(id, edit, product, quantity);
  }

  @PutMapping("/orders/{id}/payments/{payment}")
  void pay(@PathVariable String id, @PathVariable String payment) {
    checkout.pay(id, payment);
  }

  @PutMapping("/orders/{id}/returns/{receipt}")
  void takeBack(@PathVariable String id, @PathVariable String receipt, @RequestParam long product, @RequestParam long quantity) {
    checkout.takeBack(id, receipt, product, quantity);
  }

  @PutMapping("/orders/{id}/refund")
  void refund(@PathVariable String id) {
    checkout.refund(id);
  }

  @PutMapping("/purchases/{id}")
  void buyNow(@PathVariable String id, @RequestBody Cart cart) {
    checkout.buyNow(id, cart);
  }

  @PutMapping("/locking/purchases/{id}")
  void buyNowWithRowLock(@PathVariable String id, @RequestBody Cart cart) {
    lockingCheckout.buyNow(id, cart);
  }
}
