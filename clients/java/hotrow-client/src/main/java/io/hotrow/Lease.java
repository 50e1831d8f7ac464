package io.hotrow;

import java.sql.Connection;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/**
 * A grant of a lock. Unless it is fixed, it is renewed in the background until it is released. It counts as lost shortly
 * before it can have expired on the server, by this process's monotonic clock. Any thread may use or release it.
 */
public final class Lease implements AutoCloseable {
  private enum State { HELD, LOST, RELEASED }

  private static final System.Logger LOG = System.getLogger(Lease.class.getName());
  private static final long PAUSE_AFTER_FAILED_RENEWAL = Duration.ofMillis(100).toNanos();

  private final Transport transport;
  private final Lock lock;
  private final String handle;
  private final long token;
  private final CompletableFuture<Void> lost = new CompletableFuture<>();

  // Guarded by this.
  private State state = State.HELD;
  private boolean closed;
  private LeaseTerm term;
  private Future<?> lossTimer;
  private Future<?> renewalTimer;

  private Lease(Transport transport, Lock lock, Json grant) {
    this.transport = transport;
    this.lock = lock;
    this.handle = grant.text("handle");
    this.token = grant.integer("token");
  }

  static Lease start(Transport transport, Lock lock, Json grant, long sentAt) {
    Lease lease = new Lease(transport, lock, grant);
    synchronized (lease) {
      lease.begin(LeaseTerm.of(sentAt, grant));
      transport.leases().add(lease);
    }
    return lease;
  }

  public String name() {
    return lock.name();
  }

  /** The fencing token, which is higher than that of every earlier grant. */
  public long token() {
    return token;
  }

  public boolean isShared() {
    return lock.options().shared();
  }

  /** Whether the lease is neither lost nor released. It reads the clock, so it is right even just after a long pause. */
  public synchronized boolean isHeld() {
    if (System.nanoTime() - term.lostAt() >= 0) {
      lose();
    }
    return state == State.HELD;
  }

  /** Completes when the lease is lost, and never if it is released first. */
  public CompletionStage<Void> lost() {
    return lost.minimalCompletionStage();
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
    if (isShared()) {
      throw new IllegalStateException("Only an exclusive lease can fence, since shared holders would refuse each other");
    }
    if (!isHeld()) {
      throw new FencedException(name());
    }
    transport.tables(connection).fence(name(), token);
  }

  /** Makes a fixed lease end this long from now, or throws {@link LeaseLostException}. */
  public void renew(Duration time) {
    if (lock.options().renewed()) {
      throw new IllegalStateException("Only a fixed lease can be renewed by its holder. This one is renewed in the background");
    }
    check();
    // The server has the lock for all of the old term, so a renewal that shortens it is worth sending for that long.
    Duration limit = timeLeft();
    boolean shortened = shortenTo(Durations.positive("time", time));
    try {
      Call.await(sendRenewal(time, limit));
    } catch (NotHeldException e) {
      lose();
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
    return "Lease[name=" + name() + ", token=" + token + "]";
  }

  synchronized void lose() {
    if (state == State.HELD) {
      end(State.LOST);
      transport.threads().execute(() -> lost.complete(null));
    }
  }

  private synchronized void begin(LeaseTerm next) {
    stopTimers();
    term = next;
    lossTimer = transport.threads().at(next.lostAt(), this::isHeld);
    renewAt(next.renewAt());
  }

  /** A renewal may take effect without its answer arriving, so the holder relies only on the earlier of the two ends. */
  private synchronized boolean shortenTo(Duration time) {
    LeaseTerm asked = LeaseTerm.of(System.nanoTime(), Duration.ZERO, time);
    boolean shorter = asked.lostAt() - term.lostAt() < 0;
    if (shorter) {
      begin(asked);
    }
    return shorter;
  }

  private synchronized void renewAt(long time) {
    if (state == State.HELD && lock.options().renewed()) {
      renewalTimer = transport.threads().at(time, this::renewInBackground);
    }
  }

  private void renewInBackground() {
    if (!isHeld()) {
      return;
    }
    sendRenewal(lock.options().lease(), timeLeft()).exceptionally(failure -> {
      if (failure instanceof NotHeldException) {
        lose();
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
      renewed(LeaseTerm.of(grant.sentAt(), grant.body()));
      return null;
    });
  }

  /** An answer that comes after the loss changes nothing, because the holder may already have been told. */
  private synchronized void renewed(LeaseTerm next) {
    if (isHeld()) {
      begin(next);
    }
  }

  /** A lost lease is released too, since the server may still have it, but the future then fails at once. */
  private CompletableFuture<Void> sendRelease() {
    boolean wasHeld;
    synchronized (this) {
      if (closed) {
        return CompletableFuture.completedFuture(null);
      }
      closed = true;
      wasHeld = isHeld();
      if (wasHeld) {
        end(State.RELEASED);
      }
    }
    Request release = lock.route().post("release", null, new Body().with("handle", handle)).as(Request.Kind.UNLOCK);
    if (!wasHeld) {
      transport.call(release, answer -> null);
      return CompletableFuture.failedFuture(new LeaseLostException(name()));
    }
    return transport.call(Operation.within(release, timeLeft()), reply -> null);
  }

  private void afterFailedRelease(Throwable failure) {
    if (failure instanceof LeaseLostException || failure instanceof NotHeldException) {
      throw new LeaseLostException(name());
    }
    LOG.log(System.Logger.Level.WARNING, "Could not release the lock " + name() + ", which is left to expire", failure);
  }

  private synchronized Duration timeLeft() {
    return Duration.ofNanos(term.lostAt() - System.nanoTime());
  }

  private void end(State last) {
    assert Thread.holdsLock(this) && state == State.HELD;
    state = last;
    stopTimers();
    transport.leases().remove(this);
  }

  private void stopTimers() {
    Stream.of(lossTimer, renewalTimer).filter(Objects::nonNull).forEach(timer -> timer.cancel(false));
  }
}
