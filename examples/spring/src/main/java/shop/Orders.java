package shop;

import io.hotrow.Line;
import io.hotrow.Reservation;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;
import org.springframework.transaction.annotation.Transactional;

/** The shop's own record of its orders. After the insert, only hotrow's workflow changes an order's status. */
@Repository
class Orders {
  private final JdbcClient jdbc;

  Orders(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  public boolean exists(String id) {
    return jdbc.sql("SELECT id FROM orders WHERE id = ?").param(id).query(String.class).optional().isPresent();
  }

  @Transactional
  public void insert(String id, Cart cart, String status) {
    jdbc.sql("INSERT INTO orders VALUES (?, ?, ?, ?)").params(id, cart.user(), cart.coupon(), status).update();
    cart.products().forEach((product, quantity) -> insertLine(id, product, quantity));
  }

  @Transactional
  public void replaceLines(Reservation reservation) {
    jdbc.sql("DELETE FROM order_line WHERE order_id = ?").param(reservation.id()).update();
    for (Line line : reservation.items()) {
      if (line.pool().equals("products")) {
        insertLine(reservation.id(), line.key().asLong(), line.quantity());
      }
    }
  }

  private void insertLine(String id, long product, long quantity) {
    jdbc.sql("INSERT INTO order_line VALUES (?, ?, ?)").params(id, product, quantity).update();
  }
}
