package io.hotrow;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;

/** Abandons the attempts that run out of time. Few do, so they share one timer, which is set for the earliest. */
final class Timeouts {
  private static final long NEVER_NANOS = Duration.ofDays(36_500).toNanos();
  /** Many attempts that expire close together then share a sweep. */
  private static final long SHORTEST_PAUSE_NANOS = Duration.ofMillis(5).toNanos();

  private final Threads threads;
  private final Set<Attempt> attempts = ConcurrentHashMap.newKeySet(1024);
  private volatile long sweepAt = System.nanoTime() + NEVER_NANOS;
  // Guarded by this.
  private Future<?> timer;

  Timeouts(Threads threads) {
    this.threads = threads;
  }

  void add(Attempt attempt) {
    attempts.add(attempt);
    if (attempt.expiresAt() - sweepAt < 0) {
      sweepBy(attempt.expiresAt());
    }
  }

  void remove(Attempt attempt) {
    attempts.remove(attempt);
  }

  private synchronized void sweepBy(long time) {
    if (time - sweepAt < 0) {
      if (timer != null) {
        timer.cancel(false);
      }
      sweepAt = time;
      timer = threads.at(time, this::sweep);
    }
  }

  /** The time is reset before the scan, so an attempt that is added meanwhile is either scanned or sets the timer itself. */
  private void sweep() {
    long now = System.nanoTime();
    synchronized (this) {
      sweepAt = now + NEVER_NANOS;
    }
    for (Attempt attempt : attempts) {
      long left = attempt.expiresAt() - now;
      if (left <= 0) {
        attempt.abandon("it timed out");
      } else {
        sweepBy(now + Math.max(left, SHORTEST_PAUSE_NANOS));
      }
    }
  }
}
