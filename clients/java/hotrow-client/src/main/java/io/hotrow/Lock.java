package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * A lock's name, and how to acquire it. It is immutable: each option returns a new {@code Lock}. It is not re-entrant.
 *
 * <pre>{@code
 * try (Lease lease = hotrow.lock("report").waitUpTo(Duration.ofSeconds(1)).acquire()) {
 *   writeReport(lease.token());
 * }
 * }</pre>
 */
public final class Lock {
  /** {@code mode} is exclusive or shared. It and {@code expiresIn} are null if the lock is free. */
  public record Status(String mode, long holders, long waiters, Duration expiresIn) {}

  /** How to acquire. A lease that is not {@code renewed} ends after {@code lease}. */
  record Options(boolean shared, Duration maxWait, Duration lease, boolean renewed, String id) {}

  private static final Route ROUTE = Route.fixed("locks");
  private static final Options DEFAULTS = new Options(false, Duration.ZERO, Duration.ofSeconds(30), true, null);

  private final Transport transport;
  private final String name;
  private final Options options;

  Lock(Transport transport, String name) {
    this(transport, requireNonNull(name, "name"), DEFAULTS);
  }

  private Lock(Transport transport, String name, Options options) {
    this.transport = transport;
    this.name = name;
    this.options = options;
  }

  public String name() {
    return name;
  }

  /** Shares the lock with other shared holders. */
  public Lock shared() {
    return with(new Options(true, options.maxWait, options.lease, options.renewed, options.id));
  }

  /** How long to wait for a busy lock. By default there is no wait. */
  public Lock waitUpTo(Duration time) {
    return with(new Options(options.shared, Durations.notNegative("wait", time), options.lease, options.renewed, options.id));
  }

  /** The length of the lease that is renewed in the background, and so how long a dead holder keeps the lock: 30 s by default. */
  public Lock lease(Duration time) {
    return with(new Options(options.shared, options.maxWait, Durations.positive("lease", time), true, options.id));
  }

  /** A lease that is not renewed in the background. */
  public Lock fixedLease(Duration time) {
    return with(new Options(options.shared, options.maxWait, Durations.positive("lease", time), false, options.id));
  }

  /** Callers with the same id get the same grant. Without this, each call has a random id. */
  public Lock id(String id) {
    return with(new Options(options.shared, options.maxWait, options.lease, options.renewed, id));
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
        .with("name", name).with("mode", options.shared ? "shared" : "exclusive").with("wait_ms", waitMs)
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
    return transport.call(route().get("", new Query().with("name", name)),
        answer -> new Status(answer.text("mode"), answer.integer("holders"), answer.integer("waiters"), answer.millis("expires_in_ms")));
  }

  Route route() {
    return ROUTE.routedBy("locks/" + name);
  }

  Options options() {
    return options;
  }

  private Lock with(Options changed) {
    return new Lock(transport, name, changed);
  }
}
