package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;

/**
 * A client of one or more hotrow instances that share a database. It is thread-safe, and an application needs only one.
 *
 * <pre>{@code
 * Hotrow hotrow = Hotrow.builder("http://a:7411", "http://b:7411").apiKey(key).build();
 * Reservation hold = hotrow.order("order-81").take("products", 7, 2).hold(Duration.ofMinutes(10));
 * }</pre>
 *
 * <p>Each call retries within the deadline, and then returns or throws a {@link HotrowException}. A method whose name ends
 * in {@code Async} returns at once, and its future completes on a thread that may block. A parameter named {@code key}
 * takes whatever {@link Key#of} does.
 */
public final class Hotrow implements AutoCloseable {
  private final Transport transport;

  private Hotrow(Transport transport) {
    this.transport = transport;
  }

  public static Builder builder(String... urls) {
    return builder(List.of(urls));
  }

  public static Builder builder(List<String> urls) {
    return new Builder(urls);
  }

  /** Starts an order that may take from several pools. The id makes the order idempotent. */
  public Order order(String id) {
    return new Order(stock(), id);
  }

  /** The reservations of all pools. Each line that goes in or comes out names its pool. */
  public Stock stock() {
    return new Stock(transport);
  }

  public Pool pool(String name) {
    return new Pool(transport, name);
  }

  public Counter counter(String name) {
    return new Counter(transport, name);
  }

  public Lock lock(String name) {
    return locks(List.of(requireNonNull(name, "name")));
  }

  /** One lock over several names, which takes all of them or none, and so cannot deadlock with another. */
  public Lock locks(Collection<String> names) {
    return new Lock(transport, names);
  }

  public Room room(String name) {
    return new Room(transport, name);
  }

  public RateLimit limit(String name) {
    return new RateLimit(transport, name);
  }

  public Workflow workflow(String name) {
    return new Workflow(transport, name);
  }

  public Job job(String name) {
    return new Job(transport, name);
  }

  public List<Job.Status> jobs() {
    return Call.await(jobsAsync());
  }

  public CompletableFuture<List<Job.Status>> jobsAsync() {
    return transport.call(Route.fixed("jobs").get("", new Query()), answer -> answer.list("jobs", Job.Status::from));
  }

  /** Claims the hold in the current transaction, which {@link Builder#transactions} supplies. */
  public void claim(Reservation hold) {
    claim(transport.currentConnection(), hold);
  }

  /**
   * Confirms the hold if, and only if, the open transaction of {@code connection} commits.
   *
   * @throws NotClaimedException if the reservation is no longer held, and the transaction must roll back
   * @throws SqlFailedException if a statement fails
   */
  public void claim(Connection connection, Reservation hold) {
    transport.tables(connection).claim(hold.pools(), hold.id());
  }

  /** Fences the current transaction, which {@link Builder#transactions} supplies. */
  public void fence(Lease lease) {
    lease.fence(transport.currentConnection());
  }

  /** What the first instance that answers says about itself. */
  public Info info() {
    return Call.await(infoAsync());
  }

  public CompletableFuture<Info> infoAsync() {
    return transport.call(Route.fixed("info").get("", new Query()), Info::from);
  }

  /** Whether any instance accepts this client and is ready for calls. It asks each instance once, and never throws. */
  public boolean ready() {
    return readyAsync().join();
  }

  public CompletableFuture<Boolean> readyAsync() {
    return transport.ready();
  }

  /** The calls that only {@code hotrow serve --testing} has. */
  public Testing testing() {
    return new Testing(transport);
  }

  /** Refuses new calls, ends those that wait, and lets the others finish. Leases that are still held are lost, and left to expire. */
  @Override
  public void close() {
    transport.close();
  }

  @Override
  public String toString() {
    return "Hotrow" + transport.settings().urls();
  }

  /** The settings of a client. Building connects to nothing. */
  public static final class Builder {
    /** hotrow remembers the id of an add for ten minutes, and a later retry would count twice. */
    private static final Duration LONGEST_DEADLINE = Duration.ofMinutes(5);

    private final List<String> urls;
    private String apiKey;
    private Duration deadline = Duration.ofSeconds(30);
    private Duration deadlineInTransaction = Duration.ofSeconds(2);
    private boolean batching = true;
    private Duration batchHeadTimeout = Duration.ofSeconds(1);
    private SSLContext sslContext;
    private Transactions transactions;
    private CallObserver observer;
    private Supplier<String> traceparent = () -> null;

    private Builder(List<String> urls) {
      this.urls = urls.stream().map(Settings::checkUrl).distinct().toList();
      if (urls.isEmpty()) {
        throw new IllegalArgumentException("A client needs the URL of at least one hotrow instance");
      }
    }

    /** The server's API key. Null or empty means that the server has none. */
    public Builder apiKey(String key) {
      this.apiKey = Settings.checkApiKey(key);
      return this;
    }

    /** How long a call may take with all its retries: 30 s by default, and at most 5 minutes. A wait that the call asks for is added. */
    public Builder deadline(Duration time) {
      if (Durations.positive("deadline", time).compareTo(LONGEST_DEADLINE) > 0) {
        throw new IllegalArgumentException("deadline must be at most 5 minutes, or a retry could count an add twice");
      }
      this.deadline = time;
      return this;
    }

    /**
     * The server's deadline for a write that is made inside a transaction, and so may be waiting for that transaction's own
     * row lock: 2 s by default, in whole seconds. The server must end the wait, or the rollback would let the write through.
     */
    public Builder deadlineInTransaction(Duration time) {
      this.deadlineInTransaction = Durations.positive("deadlineInTransaction", time);
      return this;
    }

    /** Whether concurrent calls share a request to {@code /v1/batch}, as they do by default. */
    public Builder batching(boolean enabled) {
      this.batching = enabled;
      return this;
    }

    Builder batchHeadTimeout(Duration time) {
      this.batchHeadTimeout = time;
      return this;
    }

    /** Replaces the JVM's default trust for https URLs. */
    public Builder sslContext(SSLContext context) {
      this.sslContext = requireNonNull(context, "context");
      return this;
    }

    public Builder transactions(Transactions current) {
      this.transactions = requireNonNull(current, "current");
      return this;
    }

    public Builder observer(CallObserver callObserver) {
      this.observer = requireNonNull(callObserver, "callObserver");
      return this;
    }

    /** Gives the W3C {@code traceparent} to send, or null. It is asked on the thread that makes each call. */
    public Builder traceparent(Supplier<String> current) {
      this.traceparent = requireNonNull(current, "current");
      return this;
    }

    public Hotrow build() {
      Settings settings =
          new Settings(urls, deadline, deadlineInTransaction, batching, batchHeadTimeout, transactions, observer, traceparent);
      return new Hotrow(new Transport(settings, apiKey, sslContext));
    }
  }
}
