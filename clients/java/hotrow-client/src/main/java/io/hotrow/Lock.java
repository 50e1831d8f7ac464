package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * A lock's name or names, and how to acquire it. It is immutable: each option returns a new {@code Lock}. It is not re-entrant.
 *
 * <pre>{@code
 * try (Lease lease = hotrow.lock("report").waitUpTo(Duration.ofSeconds(1)).acquire()) {
 *   writeReport(lease.token());
 * }
 * }</pre>
 */
public final class Lock {
  /** {@code mode} is exclusive or shared, and null with {@code expiresIn} if the lock is free. A held semaphore is shared. */
  public record Status(String mode, long permits, long holders, long waiters, Duration expiresIn) {
    static Status from(Json json) {
      return new Status(json.text("mode"), Math.max(1, json.integer("permits")), json.integer("holders"), json.integer("waiters"),
          json.millis("expires_in_ms"));
    }
  }

  /** How to acquire. A lease that is not {@code renewed} ends after {@code lease}. */
  record Options(boolean shared, int permits, Duration maxWait, Duration lease, boolean renewed, String id) {}

  private static final Route ROUTE = Route.fixed("locks");
  private static final Options DEFAULTS = new Options(false, 1, Duration.ZERO, Duration.ofSeconds(30), true, null);
  /** The clients in all languages fence in this order, so their transactions cannot deadlock there. */
  private static final Comparator<String> BY_BYTES = Comparator.comparing(name -> name.getBytes(UTF_8), Arrays::compareUnsigned);

  private final Transport transport;
  private final List<String> names;
  private final Options options;

  Lock(Transport transport, Collection<String> names) {
    this(transport, names.size() == 1 ? List.copyOf(names) : names.stream().distinct().sorted(BY_BYTES).toList(), DEFAULTS);
    if (names.isEmpty()) {
      throw new IllegalArgumentException("A lock needs at least one name");
    }
  }

  private Lock(Transport transport, List<String> names, Options options) {
    this.transport = transport;
    this.names = names;
    this.options = options;
  }

  /** The name, or the names separated by commas. */
  public String name() {
    return String.join(", ", names);
  }

  /** Sorted, and without repeats. */
  public List<String> names() {
    return names;
  }

  /** Shares the lock with other shared holders. */
  public Lock shared() {
    return with(new Options(true, options.permits, options.maxWait, options.lease, options.renewed, options.id));
  }

  /** Makes it a semaphore, which up to this many hold at once. All of them must give the same number. */
  public Lock permits(int count) {
    if (count < 1) {
      throw new IllegalArgumentException("permits must be at least 1, but is " + count);
    }
    return with(new Options(options.shared, count, options.maxWait, options.lease, options.renewed, options.id));
  }

  /** How long to wait for a busy lock. By default there is no wait. */
  public Lock waitUpTo(Duration time) {
    Duration wait = Durations.notNegative("wait", time);
    return with(new Options(options.shared, options.permits, wait, options.lease, options.renewed, options.id));
  }

  /** The length of the lease that is renewed in the background, and so how long a dead holder keeps the lock: 30 s by default. */
  public Lock lease(Duration time) {
    return with(new Options(options.shared, options.permits, options.maxWait, Durations.positive("lease", time), true, options.id));
  }

  /** A lease that is not renewed in the background. */
  public Lock fixedLease(Duration time) {
    return with(new Options(options.shared, options.permits, options.maxWait, Durations.positive("lease", time), false, options.id));
  }

  /** Callers with the same id get the same grant. Without this, each call has a random id. */
  public Lock id(String id) {
    return with(new Options(options.shared, options.permits, options.maxWait, options.lease, options.renewed, id));
  }

  /**
   * Acquires the lock, or throws {@link BusyException} when the wait ends. Interrupting the thread leaves the queue. Without a
   * wait, an interrupt only stops the retries.
   */
  public Lease acquire() {
    return Call.await(acquireAsync());
  }

  /** Cancelling the future leaves the queue. */
  public CompletableFuture<Lease> acquireAsync() {
    String id = Request.idOrRandom(options.id);
    Operation acquire = Operation.acquiring(options.maxWait, waitMs -> route().post("acquire", id, new Body()
        .with(names.size() == 1 ? "name" : "names", names.size() == 1 ? names.get(0) : names)
        .with("permits", options.permits == 1 ? null : options.permits)
        .with("mode", options.shared ? "shared" : "exclusive").with("wait_ms", waitMs)
        .with("lease_ms", Durations.millis(options.lease)).with("id", id)));
    return transport.call(acquire, new Call.Reader<>() {
      @Override
      public Lease read(Call.Reply grant) {
        return Lease.start(transport, Lock.this, grant.body(), grant.sentAt());
      }

      @Override
      public void discard(Lease lease) {
        lease.releaseAsync();
      }
    });
  }

  /** As {@link #acquire}, but a busy lock gives an empty result. */
  public Optional<Lease> tryAcquire() {
    try {
      return Optional.of(acquire());
    } catch (BusyException e) {
      return Optional.empty();
    }
  }

  public Status status() {
    return Call.await(statusAsync());
  }

  public CompletableFuture<Status> statusAsync() {
    return transport.call(route().get("", new Query().with("name", onlyName())), Status::from);
  }

  Route route() {
    return ROUTE.routedBy("locks/" + names.get(0));
  }

  String onlyName() {
    if (names.size() > 1) {
      throw new IllegalStateException("Each of the names " + names + " has its own token and status");
    }
    return names.get(0);
  }

  Options options() {
    return options;
  }

  private Lock with(Options changed) {
    return new Lock(transport, names, changed);
  }
}
