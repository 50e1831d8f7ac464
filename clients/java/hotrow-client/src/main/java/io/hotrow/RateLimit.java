package io.hotrow;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** A rate limit of the server's config. A take that is retried may count twice, but never lets more through than the limit. */
public final class RateLimit {
  /**
   * Whether a take may pass. One that may not has used nothing up.
   *
   * @param remaining how many more would pass now
   * @param retryAfter when the same take would pass, or zero if it has
   */
  public record Decision(boolean allowed, long remaining, Duration retryAfter) {}

  private final Transport transport;
  private final Route route;

  RateLimit(Transport transport, String name) {
    this.transport = transport;
    this.route = Route.named("limits", "{name}", name);
  }

  public Decision take(Object key) {
    return take(key, 1);
  }

  /** Takes all {@code n} or none. {@code n} is at most the limit's {@code burst}. */
  public Decision take(Object key, long n) {
    return Call.await(takeAsync(key, n));
  }

  public CompletableFuture<Decision> takeAsync(Object key) {
    return takeAsync(key, 1);
  }

  public CompletableFuture<Decision> takeAsync(Object key, long n) {
    return transport.call(route.post("take", null, new Body().with("key", Key.of(key)).with("n", n)),
        answer -> new Decision(answer.flag("allowed"), answer.integer("remaining"), answer.millis("retry_after_ms")));
  }
}
