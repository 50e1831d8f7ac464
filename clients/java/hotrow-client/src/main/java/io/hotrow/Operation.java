package io.hotrow;

import java.time.Duration;
import java.util.function.LongFunction;

/**
 * What a call asks for, over all its attempts.
 *
 * @param request gives an attempt's request, from the milliseconds that are left of {@code serverWait}
 * @param serverWait how long the server is asked to wait, which is added to the deadline
 * @param limit shortens the client's deadline, or is null
 * @param joinable whether an attempt may travel in a batch
 */
record Operation(LongFunction<Request> request, Duration serverWait, Duration limit, boolean joinable) {
  static Operation of(Request request) {
    return within(request, null);
  }

  static Operation within(Request request, Duration limit) {
    return new Operation(waitMs -> request, Duration.ZERO, limit, true);
  }

  /** Must not queue behind other calls. */
  static Operation urgent(Request request, Duration limit) {
    return new Operation(waitMs -> request, Duration.ZERO, limit, false);
  }

  /** Has its own connection if it waits, since closing that connection is what ends the wait. */
  static Operation waiting(Duration wait, LongFunction<Request> request) {
    return new Operation(request, wait, null, wait.isZero());
  }
}
