import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/** Repeats a sale on 200 threads, and prints the line that bench/clients/run reads. */
final class Load {
  interface Sale {
    void sell(String orderId) throws Exception;
  }

  private static final int THREADS = 200;
  /** The warm-up lasts as long as this many runs, since the JIT compiler shares the cores with the load. */
  private static final int WARM_UP_RUNS = 3;

  private static volatile boolean stopping;

  private Load() {}

  static void measure(Sale sale, String runSeconds) throws InterruptedException {
    long millis = Math.round(Double.parseDouble(runSeconds) * 1000);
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
}
