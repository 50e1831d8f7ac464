package io.hotrow.spring.lock;

import io.hotrow.Lock;
import java.time.Duration;
import java.time.temporal.ChronoUnit;

/** How a thread acquires a lock that it does not yet hold. */
record LockOptions(Duration waitTime, Duration leaseTime, boolean shared) {
  static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

  LockOptions {
    if (waitTime.isNegative()) {
      throw new IllegalArgumentException("waitTime must not be negative");
    }
    if (leaseTime.isNegative() || leaseTime.isZero()) {
      throw new IllegalArgumentException("leaseTime must be longer than zero");
    }
  }

  LockOptions waitingUpTo(Duration time) {
    return new LockOptions(time, leaseTime, shared);
  }

  Lock applyTo(Lock lock) {
    return (shared ? lock.shared() : lock).waitUpTo(waitTime).lease(leaseTime);
  }
}
