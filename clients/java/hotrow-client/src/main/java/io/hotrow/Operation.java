package io.hotrow;

import java.time.Duration;
import java.util.function.LongFunction;
import java.util.function.UnaryOperator;

/**
 * What a call asks for, over all its attempts.
 *
 * @param request gives an attempt's request, from the milliseconds that are left of {@code serverWait}
 * @param serverWait how long the server is asked to wait, which is added to the deadline
 * @param deadline changes the client's deadline, or is null
 * @param joinable whether an attempt may travel in a batch
 * @param abandonable whether cancelling the call abandons an attempt in flight, or only prevents the next
 */
record Operation(LongFunction<Request> request, Duration serverWait, UnaryOperator<Duration> deadline, boolean joinable,
    boolean abandonable) {
  static Operation of(Request request) {
    return new Operation(waitMs -> request, Duration.ZERO, null, true, true);
  }

  static Operation within(Request request, Duration limit) {
    return new Operation(waitMs -> request, Duration.ZERO, usual -> Durations.min(usual, limit), true, true);
  }

  /** Must not queue behind other calls. */
  static Operation urgent(Request request, Duration limit) {
    return new Operation(waitMs -> request, Duration.ZERO, usual -> Durations.min(usual, limit), false, true);
  }

  /** Is retried for at least {@code time}, even if the client's deadline is shorter. */
  static Operation persistent(Request request, Duration time) {
    return new Operation(waitMs -> request, Duration.ZERO, usual -> usual.compareTo(time) < 0 ? time : usual, false, true);
  }

  /** Has its own connection if it waits, since closing that connection is what ends the wait. */
  static Operation waiting(Duration wait, LongFunction<Request> request) {
    return new Operation(request, wait, null, wait.isZero(), true);
  }

  /** Always has its own connection. Without a wait, the answer is always read, or the grant would be held by nobody. */
  static Operation acquiring(Duration wait, LongFunction<Request> request) {
    return new Operation(request, wait, null, false, !wait.isZero());
  }
}
