package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.time.Duration;

/** Checks and converts the durations that callers give. */
final class Durations {
  /** Longer than any real wait, and short enough that sums of nanoseconds cannot overflow. */
  private static final Duration LONGEST = Duration.ofDays(3650);

  private Durations() {}

  static Duration positive(String name, Duration time) {
    if (notNegative(name, time).isZero()) {
      throw new IllegalArgumentException(name + " must be longer than zero");
    }
    return min(time, LONGEST);
  }

  static Duration notNegative(String name, Duration time) {
    if (requireNonNull(time, name).isNegative()) {
      throw new IllegalArgumentException(name + " must not be negative, but is " + time);
    }
    return min(time, LONGEST);
  }

  /** Rounds up, so that a short time does not become none. Null stays null. */
  static Long millis(Duration time) {
    return time == null ? null : time.plusNanos(999_999).toMillis();
  }

  static Duration min(Duration a, Duration b) {
    return a.compareTo(b) <= 0 ? a : b;
  }
}
