package io.hotrow;

import java.time.Duration;

/** Controls a server that runs as {@code hotrow serve --testing}. Any other server answers {@code not_found}. */
public final class Testing {
  private static final Route ROUTE = Route.fixed("testing");

  private final Transport transport;

  Testing(Transport transport) {
    this.transport = transport;
  }

  /** Forgets all that hotrow has stored. The application's own tables stay as they are. */
  public void reset() {
    Call.await(transport.call(ROUTE.post("reset", null, new Body()), answer -> null));
  }

  /** Moves hotrow's time on, and returns when the holds and jobs that fell due are done. */
  public void advance(Duration time) {
    Body body = new Body().with("ms", Durations.millis(Durations.notNegative("time", time)));
    Call.await(transport.call(ROUTE.post("advance", null, body).as(Request.Kind.UNREPEATABLE), answer -> null));
  }
}
