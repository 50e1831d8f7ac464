package shop;

import io.hotrow.Hotrow;
import io.hotrow.Reservation;
import java.time.Duration;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.support.TransactionTemplate;

@Service
record Checkout(Hotrow hotrow, JdbcClient jdbc, TransactionTemplate transaction) {
  void buy(String id, long product) {
    Reservation hold = hotrow.order(id).take("products", product, 1).hold(Duration.ofMinutes(1));
    transaction.executeWithoutResult(status -> {
      hotrow.claim(hold); // The stock and the order commit together.
      jdbc.sql("INSERT INTO orders VALUES (?, ?)").params(id, product).update();
    });
  }
}
