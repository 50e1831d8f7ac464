package io.hotrow;

import java.time.Instant;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/**
 * A run as a claim gave it, with its lease.
 *
 * @param <T> the payload
 */
record ClaimedRun<T>(Json json, LeaseClock clock, T payload) implements Task<T> {
  <P> ClaimedRun<P> withPayload(Function<T, P> read) {
    return new ClaimedRun<>(json, clock, read.apply(payload));
  }

  String handle() {
    return json.text("handle");
  }

  @Override
  public String id() {
    return json.text("id");
  }

  @Override
  public Instant at() {
    return json.time("tick");
  }

  @Override
  public long attempt() {
    return json.integer("attempt");
  }

  @Override
  public long token() {
    return json.integer("token");
  }

  @Override
  public String traceparent() {
    return json.text("traceparent");
  }

  @Override
  public boolean isHeld() {
    return clock.isHeld();
  }

  @Override
  public CompletionStage<Void> lost() {
    return clock.lost();
  }

  @Override
  public String toString() {
    return "attempt " + attempt() + " at the " + (id() == null ? "tick " + at() : "task " + id()) + " of " + json.text("job");
  }
}
