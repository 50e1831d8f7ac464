package shop;

import io.hotrow.Event;
import io.hotrow.spring.listener.HotrowListener;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/** Queues a reminder for each buyer who did not pay in time. hotrow itself cancels the order. */
@Component
class Reminders {
  private final JdbcClient jdbc;

  Reminders(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  @HotrowListener(pool = "products", types = "reservation.expired")
  void expired(Event event) {
    jdbc.sql("INSERT INTO reminder SELECT id, user_id FROM orders WHERE id = ?").param(event.subject()).update();
  }
}
