package io.hotrow;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;

/** Tells the holder of a lock or a run when it has lost its lease. Times are values of {@link System#nanoTime}. */
final class LeaseClock {
  private final Transport transport;
  private final CompletableFuture<Void> lost = new CompletableFuture<>();

  // Guarded by this.
  private boolean running = true;
  private long lostAt;
  private Future<?> timer;

  private LeaseClock(Transport transport) {
    this.transport = transport;
  }

  static LeaseClock start(Transport transport, long lostAt) {
    LeaseClock clock = new LeaseClock(transport);
    synchronized (clock) {
      transport.leases().add(clock);
      clock.set(lostAt);
    }
    if (transport.isClosed()) {
      clock.lose();
    }
    return clock;
  }

  /** It reads the time, so it is right even just after a long pause. */
  synchronized boolean isHeld() {
    if (System.nanoTime() - lostAt >= 0) {
      lose();
    }
    return running;
  }

  /** Completes on a worker when the lease is lost, and never if the clock is stopped first. */
  CompletionStage<Void> lost() {
    return lost.minimalCompletionStage();
  }

  synchronized Duration timeLeft() {
    return Duration.ofNanos(lostAt - System.nanoTime());
  }

  /** A renewal that comes after the loss changes nothing, because the holder may already have been told. */
  synchronized void renew(long time) {
    if (isHeld()) {
      timer.cancel(false);
      set(time);
    }
  }

  /** Gives whether {@code time} is earlier than the lease's end, which it then replaces. */
  synchronized boolean shortenTo(long time) {
    boolean earlier = time - lostAt < 0;
    if (earlier) {
      renew(time);
    }
    return earlier;
  }

  /** Gives whether the lease was held until now. */
  synchronized boolean stop() {
    boolean wasHeld = isHeld();
    end();
    return wasHeld;
  }

  synchronized void lose() {
    if (running) {
      end();
      transport.threads().execute(() -> lost.complete(null));
    }
  }

  private void set(long time) {
    lostAt = time;
    timer = transport.threads().at(time, this::isHeld);
  }

  private void end() {
    running = false;
    timer.cancel(false);
    transport.leases().remove(this);
  }
}
