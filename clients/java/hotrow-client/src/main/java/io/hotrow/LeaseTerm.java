package io.hotrow;

import java.time.Duration;

/** When a holder must renew a grant, and when it must stop relying on it. Both are values of {@link System#nanoTime}. */
record LeaseTerm(long renewAt, long lostAt) {
  private static final long LONGEST_RENEWAL_PAUSE = Duration.ofSeconds(10).toNanos();
  private static final long BASE_MARGIN = Duration.ofMillis(100).toNanos();

  /** The lease began no earlier than the request was sent plus its wait. The margin allows for a clock that runs slow. */
  static LeaseTerm of(long sentAt, Duration waited, Duration expiresIn) {
    long start = sentAt + waited.toNanos();
    long length = expiresIn.toNanos();
    long margin = Math.min(length / 10, BASE_MARGIN + length / 100);
    return new LeaseTerm(start + Math.min(length / 3, LONGEST_RENEWAL_PAUSE), start + length - margin);
  }

  static LeaseTerm of(long sentAt, Json grant) {
    return of(sentAt, grant.millis("waited_ms"), grant.millis("expires_in_ms"));
  }
}
