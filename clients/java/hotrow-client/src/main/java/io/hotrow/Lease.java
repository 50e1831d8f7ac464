package io.hotrow;

import java.sql.Connection;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;

/**
 * A grant of a lock. Unless it is fixed, it is renewed in the background until it is released. It counts as lost shortly
 * before it can have expired on the server, by this process's monotonic clock. Any thread may use or release it.
 */
public final class Lease implements AutoCloseable {
  private static final System.Logger LOG = System.getLogger(Lease.class.getName());
  private static final long PAUSE_AFTER_FAILED_RENEWAL = Duration.ofMillis(100).toNanos();

  private final Transport transport;
  private final Lock lock;
  private final String handle;
  private final Map<String, Long> tokens = new LinkedHashMap<>();
  private final LeaseClock clock;

  // Guarded by this.
  private boolean released;
  private Future<?> renewalTimer;

  private Lease(Transport transport, Lock lock, Json grant, LeaseTerm term) {
    this.transport = transport;
    this.lock = lock;
    this.handle = grant.text("handle");
    for (String name : lock.names()) {
      tokens.put(name, lock.names().size() == 1 ? grant.integer("token") : grant.get("tokens").integer(name));
    }
    this.clock = LeaseClock.start(transport, term.lostAt());
  }

  static Lease start(Transport transport, Lock lock, Json grant, long sentAt) {
    LeaseTerm term = LeaseTerm.of(sentAt, grant);
    Lease lease = new Lease(transport, lock, grant, term);
    lease.renewAt(term.renewAt());
    return lease;
  }

  /** The lock's name, or its names separated by commas. */
  public String name() {
    return lock.name();
  }

  /** The fencing token, which is higher than that of every earlier grant. A lease on several names has only {@link #tokens}. */
  public long token() {
    return tokens.get(lock.onlyName());
  }

  /** The fencing token of each name. */
  public Map<String, Long> tokens() {
    return Collections.unmodifiableMap(tokens);
  }

  public boolean isShared() {
    return lock.options().shared();
  }

  /** It is 1 unless the lock is a semaphore. */
  public int permits() {
    return lock.options().permits();
  }

  /** Whether the lease is neither lost nor released. It reads the clock, so it is right even just after a long pause. */
  public boolean isHeld() {
    return clock.isHeld();
  }

  /** Completes when the lease is lost, and never if it is released first. */
  public CompletionStage<Void> lost() {
    return clock.lost();
  }

  /** Throws {@link LeaseLostException} unless the lease is held. */
  public void check() {
    if (!isHeld()) {
      throw new LeaseLostException(name());
    }
  }

  /**
   * Keeps the open transaction of {@code connection} from committing after a later holder's. Call it first in the
   * transaction, and release the lease after the commit.
   *
   * @throws FencedException if the lease is no longer held or a higher token has committed, and the transaction must roll back
   * @throws SqlFailedException if the statement fails for another reason
   */
  public void fence(Connection connection) {
    if (isShared() || permits() > 1) {
      throw new IllegalStateException("A shared lease or a semaphore's cannot fence, since its holders would refuse each other");
    }
    if (!isHeld()) {
      throw new FencedException(name());
    }
    tokens.forEach(transport.tables(connection)::fence);
  }

  /** Makes a fixed lease end this long from now, or throws {@link LeaseLostException}. */
  public void renew(Duration time) {
    if (lock.options().renewed()) {
      throw new IllegalStateException("Only a fixed lease can be renewed by its holder. This one is renewed in the background");
    }
    check();
    // The server has the lock for all of the old term, so a renewal that shortens it is worth sending for that long.
    Duration limit = clock.timeLeft();
    // A renewal may take effect without its answer arriving, so the holder relies only on the earlier of the two ends.
    boolean shortened = clock.shortenTo(LeaseTerm.of(System.nanoTime(), Duration.ZERO, Durations.positive("time", time)).lostAt());
    try {
      Call.await(sendRenewal(time, limit));
    } catch (NotHeldException e) {
      clock.lose();
      check();
    }
    if (!shortened) {
      check();
    }
  }

  /**
   * Releases the lock. A second release does nothing. If hotrow cannot be reached, that is logged and the lease is left to
   * expire, because the work under the lock was still safe.
   *
   * @throws LeaseLostException if the lease had been lost, so that another holder may have run at the same time
   */
  public void release() {
    try {
      // An interrupted thread must release its lock too.
      Call.awaitUninterruptibly(sendRelease());
    } catch (RuntimeException e) {
      afterFailedRelease(e);
    }
  }

  public CompletableFuture<Void> releaseAsync() {
    return sendRelease().exceptionally(failure -> {
      afterFailedRelease(failure);
      return null;
    });
  }

  /** The same as {@link #release}. */
  @Override
  public void close() {
    release();
  }

  @Override
  public String toString() {
    return "Lease" + tokens;
  }

  private synchronized void renewAt(long time) {
    if (!released && lock.options().renewed()) {
      renewalTimer = transport.threads().at(time, this::renewInBackground);
    }
  }

  private void renewInBackground() {
    if (!isHeld()) {
      return;
    }
    sendRenewal(lock.options().lease(), clock.timeLeft()).exceptionally(failure -> {
      if (failure instanceof NotHeldException) {
        clock.lose();
      } else {
        LOG.log(System.Logger.Level.DEBUG, "Could not renew the lock " + name(), failure);
        renewAt(System.nanoTime() + PAUSE_AFTER_FAILED_RENEWAL);
      }
      return null;
    });
  }

  private CompletableFuture<Void> sendRenewal(Duration time, Duration limit) {
    Request renew = lock.route().post("renew", null, new Body().with("handle", handle).with("lease_ms", Durations.millis(time)));
    return transport.call(Operation.urgent(renew, limit), grant -> {
      LeaseTerm next = LeaseTerm.of(grant.sentAt(), grant.body());
      clock.renew(next.lostAt());
      renewAt(next.renewAt());
      return null;
    });
  }

  /** A lost lease is released too, since the server may still have it, but the future then fails at once. */
  private CompletableFuture<Void> sendRelease() {
    synchronized (this) {
      if (released) {
        return CompletableFuture.completedFuture(null);
      }
      released = true;
      if (renewalTimer != null) {
        renewalTimer.cancel(false);
      }
    }
    Request release = lock.route().post("release", null, new Body().with("handle", handle)).as(Request.Kind.UNLOCK);
    if (!clock.stop()) {
      transport.call(release, answer -> null);
      return CompletableFuture.failedFuture(new LeaseLostException(name()));
    }
    return transport.call(Operation.within(release, clock.timeLeft()), reply -> null);
  }

  private void afterFailedRelease(Throwable failure) {
    if (failure instanceof LeaseLostException || failure instanceof NotHeldException) {
      throw new LeaseLostException(name());
    }
    LOG.log(System.Logger.Level.WARNING, "Could not release the lock " + name() + ", which is left to expire", failure);
  }
}
