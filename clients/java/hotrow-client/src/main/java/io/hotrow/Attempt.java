package io.hotrow;

import java.time.Duration;
import java.util.function.Consumer;

/** One try of a call on one instance. The first outcome counts, and later ones are ignored. */
final class Attempt {
  /** What the caller's thread adds to a request. Either may be null. */
  record Headers(String traceparent, Duration serverDeadline) {}

  private final Request request;
  private final Headers headers;
  private final long expiresAt;
  private final Consumer<Outcome> onEnd;

  // Guarded by this, and constant once the attempt has ended.
  private boolean ended;
  private Exchange exchange;
  private Runnable cleanUp;

  Attempt(Request request, Headers headers, long expiresAt, Consumer<Outcome> onEnd) {
    this.request = request;
    this.headers = headers;
    this.expiresAt = expiresAt;
    this.onEnd = onEnd;
  }

  Request request() {
    return request;
  }

  Headers headers() {
    return headers;
  }

  /** The value of {@link System#nanoTime} at which to abandon the attempt. */
  long expiresAt() {
    return expiresAt;
  }

  /** Records that the attempt is about to leave. It gives false if the attempt has ended, and so must not be sent. */
  synchronized boolean assignTo(Exchange carrier) {
    if (!ended) {
      exchange = carrier;
      carrier.addWaiter();
    }
    return !ended;
  }

  /** Runs the action before the call learns of the outcome, or now if the attempt has ended. */
  void whenEnded(Runnable action) {
    synchronized (this) {
      if (!ended) {
        cleanUp = action;
        return;
      }
    }
    action.run();
  }

  void end(Outcome outcome) {
    if (markEnded(false)) {
      onEnd.accept(outcome);
    }
  }

  /** Stops waiting. An attempt that has not left yet never will. */
  void abandon(String reason) {
    if (markEnded(true)) {
      onEnd.accept(exchange == null ? new Outcome.NotSent(reason, false) : new Outcome.Lost(reason));
    }
  }

  private boolean markEnded(boolean gaveUp) {
    synchronized (this) {
      if (ended) {
        return false;
      }
      ended = true;
    }
    if (cleanUp != null) {
      cleanUp.run();
    }
    if (exchange != null) {
      exchange.removeWaiter(gaveUp);
    }
    return true;
  }
}
