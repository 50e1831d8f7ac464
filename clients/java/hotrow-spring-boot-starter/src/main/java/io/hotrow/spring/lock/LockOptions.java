package io.hotrow.spring.lock;

import io.hotrow.BusyException;
import io.hotrow.Lease;
import io.hotrow.Lock;
import io.hotrow.OutcomeUnknownException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;

/** How a thread acquires a lock that it does not yet hold. */
record LockOptions(Duration waitTime, Duration leaseTime, boolean shared, int permits) {
  static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();
  /** A wait for ever starts again this often, so that it moves on from an instance that has frozen. */
  private static final Duration LONGEST_SILENCE = Duration.ofMinutes(1);

  LockOptions {
    if (waitTime.isNegative()) {
      throw new IllegalArgumentException("waitTime must not be negative");
    }
    if (leaseTime.isNegative() || leaseTime.isZero()) {
      throw new IllegalArgumentException("leaseTime must be longer than zero");
    }
    if (permits < 1 || shared && permits > 1) {
      throw new IllegalArgumentException("permits must be at least 1, and a shared lock cannot have more");
    }
  }

  LockOptions waitingUpTo(Duration time) {
    return new LockOptions(time, leaseTime, shared, permits);
  }

  Lease acquire(Lock named) {
    Lock lock = (shared ? named.shared() : named).permits(permits).lease(leaseTime);
    if (!waitTime.equals(FOREVER)) {
      return lock.waitUpTo(waitTime).acquire();
    }
    while (true) {
      try {
        return lock.waitUpTo(LONGEST_SILENCE).acquire();
      } catch (BusyException | OutcomeUnknownException e) {
        // A busy lock has an unknown outcome if an earlier attempt was lost, as it is when an instance restarts.
        if (!(e instanceof BusyException || e.getCause() instanceof BusyException)) {
          throw e;
        }
      }
    }
  }
}
