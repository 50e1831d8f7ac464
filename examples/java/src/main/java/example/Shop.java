package example;

import io.hotrow.EventCursor;
import io.hotrow.Hotrow;
import io.hotrow.Lease;
import io.hotrow.Reservation;
import io.hotrow.SoldOutException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;

/** A checkout on plain JDBC. Each method takes a connection in auto-commit mode, and leaves it in that mode. */
public final class Shop {
  private interface Work {
    void run() throws SQLException;
  }

  private final Hotrow hotrow;

  public Shop(String url, String apiKey) {
    hotrow = Hotrow.builder(url).apiKey(apiKey).build();
  }

  public Optional<Reservation> checkOut(String id, String user) {
    try {
      return Optional.of(hotrow.order(id).user(user)
          .take("products", 7, 2)
          .take("coupons", "WELCOME")
          .hold(Duration.ofMinutes(10)));
    } catch (SoldOutException e) {
      return Optional.empty();
    }
  }

  public void pay(Connection db, Reservation hold) throws SQLException {
    inTransaction(db, () -> {
      hotrow.claim(db, hold);
      update(db, "INSERT INTO orders (id, status) VALUES (?, 'paid')", hold.id());
    });
  }

  public void ship(Connection db, String id) throws SQLException {
    try (Lease lease = hotrow.lock("order:" + id).waitUpTo(Duration.ofSeconds(1)).acquire()) {
      inTransaction(db, () -> {
        lease.fence(db);
        update(db, "UPDATE orders SET status = 'shipped' WHERE id = ?", id);
      });
    }
  }

  /** Notes whom to remind of a cart that has expired. Call it in a loop. */
  public void queueReminders(Connection db) {
    EventCursor cursor = hotrow.pool("products").events().cursor("reminders");
    cursor.poll(db, Duration.ofSeconds(20), event -> {
      if (event.type().equals("reservation.expired")) {
        update(db, "INSERT INTO reminder (user_id) VALUES (?)", event.reservation().user());
      }
    });
  }

  private static void inTransaction(Connection db, Work work) throws SQLException {
    db.setAutoCommit(false);
    try {
      work.run();
      db.commit();
    } finally {
      db.rollback();
      db.setAutoCommit(true);
    }
  }

  private static void update(Connection db, String sql, String value) throws SQLException {
    try (PreparedStatement statement = db.prepareStatement(sql)) {
      statement.setString(1, value);
      statement.executeUpdate();
    }
  }
}
