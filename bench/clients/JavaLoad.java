import io.hotrow.Hotrow;
import io.hotrow.Pool;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** 200 threads each take one unit of one row, again and again: through the client, or through JDBC and a row lock. */
public final class JavaLoad {
  /** The default of HikariCP, and so of Spring Boot. More connections only lengthen the queue for the row. */
  private static final int CONNECTIONS = 10;

  public static void main(String[] arguments) throws Exception {
    Load.Sale sale = switch (arguments[0]) {
      case "client" -> throughHotrow();
      case "jdbc" -> throughJdbc();
      default -> throw new IllegalArgumentException("The mode must be client or jdbc");
    };
    Load.measure(sale, arguments[1]);
  }

  private static Load.Sale throughHotrow() {
    Pool products = Hotrow.builder(System.getenv("HOTROW_URL")).build().pool("products");
    return orderId -> products.order(orderId).take(1).reserve();
  }

  /** It commits what hotrow does: the new stock, the reservation and its event. */
  private static Load.Sale throughJdbc() throws SQLException {
    URI url = URI.create(System.getenv("DATABASE_URL"));
    String address = "jdbc:mariadb://" + url.getHost() + ":" + url.getPort() + url.getPath();
    String[] login = (url.getUserInfo() + ":").split(":", -1);
    BlockingQueue<Connection> idle = new LinkedBlockingQueue<>();
    for (int i = 0; i < CONNECTIONS; i++) {
      Connection db = DriverManager.getConnection(address, login[0], login[1]);
      db.setAutoCommit(false);
      idle.add(db);
    }
    createTables(idle.element());
    return orderId -> {
      Connection db = idle.take();
      takeOne(db);
      insert(db, "INSERT INTO java_reservation (id, body) VALUES (?, ?)", orderId);
      insert(db, "INSERT INTO java_outbox (subject, body) VALUES (?, ?)", orderId);
      db.commit();
      idle.add(db);
    };
  }

  private static void takeOne(Connection db) throws SQLException {
    try (PreparedStatement select = db.prepareStatement("SELECT stock FROM product WHERE id = 1 FOR UPDATE");
        PreparedStatement update = db.prepareStatement("UPDATE product SET stock = ? WHERE id = 1");
        ResultSet row = select.executeQuery()) {
      if (!row.next() || row.getLong(1) < 1) {
        throw new IllegalStateException("Product 1 is sold out");
      }
      update.setLong(1, row.getLong(1) - 1);
      update.executeUpdate();
    }
  }

  private static void insert(Connection db, String sql, String orderId) throws SQLException {
    try (PreparedStatement insert = db.prepareStatement(sql)) {
      insert.setString(1, orderId);
      insert.setString(2, "{\"items\": [{\"key\": 1, \"quantity\": 1}]}");
      insert.executeUpdate();
    }
  }

  private static void createTables(Connection db) throws SQLException {
    try (Statement sql = db.createStatement()) {
      sql.execute("CREATE TABLE IF NOT EXISTS java_reservation (id VARBINARY(255) PRIMARY KEY, body TEXT)");
      sql.execute("CREATE TABLE IF NOT EXISTS java_outbox (id BIGINT AUTO_INCREMENT PRIMARY KEY, subject VARBINARY(255), body TEXT)");
    }
  }
}
