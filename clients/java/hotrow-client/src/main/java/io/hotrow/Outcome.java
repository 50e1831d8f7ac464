package io.hotrow;

import java.time.Duration;
import java.util.function.Supplier;

/** How one attempt ended. */
sealed interface Outcome {
  /** An HTTP response. {@code body} is JSON's null if it was not JSON. {@code retryAfter} is zero if it gave none. */
  record Answer(int status, Json body, Duration retryAfter) implements Outcome {
    /** The code of hotrow's problem, or null if something else has answered. */
    String code() {
      return status >= 400 ? body.text("code") : null;
    }

    boolean isSuccess() {
      return status == 200 && body.isObject();
    }
  }

  /** The request has not reached hotrow. {@code unreachable} means that no connection could be made. */
  record NotSent(String reason, boolean unreachable) implements Outcome {}

  /** The request may have reached hotrow, and no answer came. */
  record Lost(String reason) implements Outcome {}

  /** The request was not sent, because the instance's URL, key or version is wrong. Each call gets its own exception. */
  record Misconfigured(Supplier<HotrowException> error) implements Outcome {}
}
