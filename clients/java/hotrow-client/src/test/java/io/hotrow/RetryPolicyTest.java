package io.hotrow;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RetryPolicyTest {
  /** Each row has the outcomes of a call's attempts. If the last leads to a retry, the deadline passes. */
  @ParameterizedTest
  @CsvSource({
      "WRITE, 200, ok",
      "WRITE, 409:sold_out, sold_out",
      "WRITE, 409:added_later, added_later",
      "WRITE, refused 503:overloaded, overloaded",
      "WRITE, 503:unavailable 409:sold_out, sold_out",
      "WRITE, refused, unavailable",
      "WRITE, 429, overloaded",
      "WRITE, 413, too_large",
      "WRITE, 307, wrong_url",
      "WRITE, lost 200, ok",
      "WRITE, lost refused, outcome_unknown",
      "WRITE, lost 503:overloaded, outcome_unknown",
      "WRITE, 502 503:unavailable, outcome_unknown",
      "WRITE, 504:outcome_unknown 409:sold_out, outcome_unknown",
      "WRITE, 500:added_later, outcome_unknown",
      "WRITE, lost 401:unauthorized, outcome_unknown",
      "WRITE, lost misconfigured, outcome_unknown",
      "WRITE, lost 409:wrong_state, wrong_state",
      "WRITE, lost 409:closed, outcome_unknown",
      "WRITE, lost 409:busy, outcome_unknown",
      "WRITE, lost 404:not_found, outcome_unknown",
      "WRITE, 408 200, ok",
      "WRITE, 408, unavailable",
      "WRITE, lost 422:id_reused, id_reused",
      "WRITE, lost 409:not_held, not_held",
      "READ, lost 502, unavailable",
      "READ, lost 404:not_found, not_found",
      "UNLOCK, refused 409:not_held, not_held",
      "UNLOCK, lost 409:not_held, ok",
      "UNREPEATABLE, refused 200, ok",
      "UNREPEATABLE, lost 200, outcome_unknown"})
  void theResultIsTrueOfAllAttempts(Request.Kind kind, String outcomes, String expected) {
    RetryPolicy policy = new RetryPolicy(Route.fixed("stock").post("reserve", "a", new Body()).as(kind), false);
    assertThat(result(policy, outcomes.split(" "))).isEqualTo(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"confirm", "amend", "release", "apply"})
  void aStateThatMayChangeIsNotFinalAfterALostReply(String action) {
    RetryPolicy policy = new RetryPolicy(Route.fixed("stock").post(action, "a", new Body()), false);
    assertThat(result(policy, new String[] {"lost", "409:wrong_state"})).isEqualTo("outcome_unknown");
  }

  @Test
  void anUnknownOutcomeMovesOnAndBlamesNoTransaction() {
    RetryPolicy policy = new RetryPolicy(Route.fixed("stock").post("reserve", "a", new Body()), true);
    assertThat(policy.after("http://a", outcome("504:outcome_unknown"))).isEqualTo(new RetryPolicy.Retry(true, Duration.ZERO));
    assertThat(policy.giveUp()).hasMessageNotContaining("foreign key");
  }

  @ParameterizedTest
  @CsvSource({"false, 30, 1000", "false, 2, 500", "true, 30, 10000"})
  void anotherAttemptNeedsTimeForItsAnswer(boolean rowLocked, long deadlineSeconds, long millis) {
    RetryPolicy policy = new RetryPolicy(Route.fixed("stock").post("reserve", "a", new Body()), false);
    policy.after("http://a", new Outcome.Answer(503, Json.of(Map.of("code", "unavailable", "row_locked", rowLocked)), Duration.ZERO));
    assertThat(Duration.ofNanos(policy.nanosForAnswer(deadlineSeconds * 1_000_000_000, 10_000_000_000L))).hasMillis(millis);
  }

  @ParameterizedTest
  @CsvSource({"1, 0, 50", "1, 1, 25", "3, 0, 200", "6, 0, 1000", "500, 0.5, 750"})
  void thePauseDoublesUpToASecond(int attempts, double random, long millis) {
    assertThat(Duration.ofNanos(RetryPolicy.backoffNanos(attempts, random))).hasMillis(millis);
  }

  private static String result(RetryPolicy policy, String[] outcomes) {
    for (String outcome : outcomes) {
      RetryPolicy.Step step = policy.after("http://a", outcome(outcome));
      if (step instanceof RetryPolicy.Succeed) {
        return "ok";
      }
      if (step instanceof RetryPolicy.Fail failure) {
        return failure.error().code();
      }
    }
    return policy.giveUp().code();
  }

  private static Outcome outcome(String text) {
    String[] parts = text.split(":");
    return switch (text) {
      case "refused" -> new Outcome.NotSent(text, true);
      case "lost" -> new Outcome.Lost(text);
      case "misconfigured" -> new Outcome.Misconfigured(() -> new WrongUrlException(text));
      case "200" -> new Outcome.Answer(200, Json.parse("{}"), Duration.ZERO);
      default -> new Outcome.Answer(Integer.parseInt(parts[0]), parts.length == 1 ? Json.NULL : Json.of(Map.of("code", parts[1])),
          Duration.ZERO);
    };
  }
}
