import io.hotrow.Hotrow;
import io.hotrow.Pool;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/** 200 threads each take one unit of one row, again and again: through the client, or through JDBC and a row lock. */
public final class JavaLoad {
  private interface Sale {
    void sell(String orderId) throws Exception;
  }

  private static final int THREADS = 200;
  /** The default of HikariCP, and so of Spring Boot. More connections only lengthen the queue for the row. */
  private static final int CONNECTIONS = 10;
  /** The warm-up lasts as long as this many runs, since the JIT compiler shares the cores with the load. */
  private static final int WARM_UP_RUNS = 3;

  private static volatile boolean stopping;

  public static void main(String[] arguments) throws Exception {
    Sale sale = switch (arguments[0]) {
      case "client" -> throughHotrow();
      case "jdbc" -> throughJdbc();
      default -> throw new IllegalArgumentException("The mode must be client or jdbc");
    };
    long millis = Math.round(Double.parseDouble(arguments[1]) * 1000);
    LongAdder sold = new LongAdder();
    List<Thread> buyers = Stream.generate(() -> new Thread(() -> buy(sale, sold))).limit(THREADS).toList();
    buyers.forEach(Thread::start);

    Thread.sleep(WARM_UP_RUNS * millis);
    long before = sold.sum();
    long start = System.nanoTime();
    Thread.sleep(millis);
    long operations = sold.sum() - before;
    double seconds = (System.nanoTime() - start) / 1e9;

    stopping = true;
    for (Thread buyer : buyers) {
      buyer.join();
    }
    System.out.println("{\"operations\": " + operations + ", \"seconds\": " + seconds + ", \"total\": " + sold.sum() + "}");
  }

  private static void buy(Sale sale, LongAdder sold) {
    String buyer = UUID.randomUUID() + "-";
    try {
      for (long order = 0; !stopping; order++) {
        sale.sell(buyer + order);
        sold.increment();
      }
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  private static Sale throughHotrow() {
    Pool products = Hotrow.builder(System.getenv("HOTROW_URL")).build().pool("products");
    return orderId -> products.order(orderId).take(1).reserve();
  }

  /** It stores no order, so it does less than hotrow, which also commits the reservation and its event. */
  private static Sale throughJdbc() throws SQLException {
    URI url = URI.create(System.getenv("DATABASE_URL"));
    String[] login = (url.getUserInfo() + ":").split(":", -1);
    BlockingQueue<Connection> idle = new LinkedBlockingQueue<>();
    for (int i = 0; i < CONNECTIONS; i++) {
      Connection db = DriverManager.getConnection("jdbc:mariadb://" + url.getHost() + ":" + url.getPort() + url.getPath(), login[0], login[1]);
      db.setAutoCommit(false);
      idle.add(db);
    }
    return orderId -> {
      Connection db = idle.take();
      takeOne(db);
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
      db.commit();
    }
  }
}
