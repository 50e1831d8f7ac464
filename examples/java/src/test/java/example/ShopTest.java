package example;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.hotrow.Hotrow;
import io.hotrow.NotClaimedException;
import io.hotrow.Reservation;
import io.hotrow.Worker;
import io.hotrow.junit.HotrowExtension;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** It needs the program hotrow, and a Redis whose URL is in the variable REDIS_URL. */
class ShopTest {
  @RegisterExtension
  static final HotrowExtension SERVER = HotrowExtension.serving(Path.of("hotrow.toml"));

  private static Connection db;

  private final Shop shop = new Shop(SERVER.url(), null);

  @BeforeAll
  static void createTables(@TempDir Path folder) throws SQLException {
    String url = "sqlite:" + folder.resolve("shop.db");
    SERVER.environment("DATABASE_URL", url);
    db = DriverManager.getConnection("jdbc:" + url);
    execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT NOT NULL)");
    execute("CREATE TABLE sneaker (size INT PRIMARY KEY, stock INT NOT NULL)");
    execute("CREATE TABLE coupon (code VARCHAR(20) PRIMARY KEY, remaining INT NOT NULL)");
    execute("CREATE TABLE orders (id VARCHAR(64) PRIMARY KEY, status VARCHAR(20) NOT NULL)");
    execute("CREATE TABLE reminder (user_id VARCHAR(64) NOT NULL)");
  }

  @AfterAll
  static void disconnect() throws SQLException {
    db.close();
  }

  @BeforeEach
  void fillTables() throws SQLException {
    execute("REPLACE INTO product VALUES (7, 3)");
    execute("REPLACE INTO sneaker VALUES (42, 5)");
    execute("REPLACE INTO coupon VALUES ('WELCOME', 100)");
  }

  @Test
  void aPaidOrderKeepsItsUnits() throws SQLException {
    shop.pay(db, shop.checkOut("order-81", "u5").orElseThrow());
    shop.ship(db, "order-81");
    SERVER.advance(Duration.ofMinutes(11));
    assertEquals("shipped", value("SELECT status FROM orders"));
    assertEquals(Optional.empty(), shop.checkOut("order-82", "u6"));
  }

  @Test
  void anExpiredHoldCannotBePaid() throws SQLException {
    Reservation hold = shop.checkOut("order-81", "u5").orElseThrow();
    SERVER.advance(Duration.ofMinutes(11));
    assertThrows(NotClaimedException.class, () -> shop.pay(db, hold));
    shop.queueReminders(db);
    assertEquals("u5", value("SELECT user_id FROM reminder"));
  }

  @Test
  @Timeout(60)
  void anAdmittedBuyerIsLimitedAndReminded(Hotrow hotrow) throws InterruptedException {
    Drop drop = new Drop(hotrow);
    while (!drop.checkOut("order-81", "u5", 42).startsWith("Please pay")) {
      Thread.sleep(10);
    }
    assertTrue(drop.checkOut("order-81", "u5", 42).startsWith("Please pay"));
    assertTrue(drop.checkOut("order-81", "u5", 42).startsWith("Try again"));

    BlockingQueue<String> mails = new LinkedBlockingQueue<>();
    try (Worker worker = drop.sendReminders(mails::add)) {
      SERVER.advance(Duration.ofMinutes(6));
      assertEquals("Dear u5, your order order-81 is waiting.", mails.take());
    }
  }

  private static void execute(String sql) throws SQLException {
    try (Statement statement = db.createStatement()) {
      statement.execute(sql);
    }
  }

  private static String value(String query) throws SQLException {
    try (Statement statement = db.createStatement(); ResultSet rows = statement.executeQuery(query)) {
      return rows.next() ? rows.getString(1) : null;
    }
  }
}
