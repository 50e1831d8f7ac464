package shop;

import io.hotrow.Event;
import io.hotrow.Task;
import io.hotrow.spring.job.HotrowJob;
import io.hotrow.spring.listener.HotrowListener;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/** Queues a reminder for each buyer who has yet to pay, and another if the hold expires. hotrow itself cancels the order. */
@Component
class Reminders {
  private final JdbcClient jdbc;

  Reminders(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  @HotrowJob("remind")
  void remind(Task<Reminder> task) {
    jdbc.sql("INSERT IGNORE INTO payment_reminder SELECT id, ? FROM orders WHERE id = ? AND status = 'unpaid'")
        .params(task.payload().user(), task.id()).update();
  }

  @HotrowListener(pool = "products", types = "reservation.expired")
  void expired(Event event) {
    jdbc.sql("INSERT INTO reminder SELECT id, user_id FROM orders WHERE id = ?").param(event.subject()).update();
  }
}
