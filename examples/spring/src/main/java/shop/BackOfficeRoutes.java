package shop;

import io.hotrow.Hotrow;
import java.util.List;
import org.springframework.http.HttpStatus;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** What the shop's staff do. */
@RestController
class BackOfficeRoutes {
  record OrderSummary(String id, String state) {}

  private final Hotrow hotrow;
  private final Products products;

  BackOfficeRoutes(Hotrow hotrow, Products products) {
    this.hotrow = hotrow;
    this.products = products;
  }

  @GetMapping("/products/{id}")
  Product show(@PathVariable long id) {
    return products.findById(id).orElseThrow(() -> new ResponseStatusException(HttpStatus.NOT_FOUND));
  }

  @PutMapping("/products/{id}")
  @Transactional
  void rename(@PathVariable long id, @RequestParam String name) {
    show(id).rename(name);
  }

  /** {@code count} includes the units that are on hold, since they are still on the shelf. */
  @PutMapping("/products/{id}/stocktakes/{stocktake}")
  void count(@PathVariable long id, @PathVariable String stocktake, @RequestParam long count) {
    hotrow.pool("products").adjust(stocktake).count(id, count).apply();
  }

  @GetMapping("/users/{user}/orders")
  List<OrderSummary> latestOrders(@PathVariable String user) {
    return hotrow.pool("products").reservationsOf(user).stream().limit(20)
        .map(reservation -> new OrderSummary(reservation.id(), reservation.state().toString()))
        .toList();
  }
}
