package io.hotrow.spring.limit;

import io.hotrow.RefusedException;
import java.time.Duration;

/** A {@link RateLimited} method was not called, because its key has used up its allowance. */
public final class RateLimitedException extends RefusedException {
  private final Duration retryAfter;

  public RateLimitedException(String limit, Duration retryAfter) {
    super("rate_limited", "The rate limit " + limit + " has been reached. Try again in " + retryAfter.toMillis() + " ms");
    this.retryAfter = retryAfter;
  }

  /** When the same call would pass. */
  public Duration retryAfter() {
    return retryAfter;
  }
}
