package io.hotrow;

import java.time.Duration;
import java.util.Set;

/** Decides what follows each failed or successful attempt of one call. It does no I/O, and reads no clock. */
final class RetryPolicy {
  /** What the call does next. */
  sealed interface Step {}

  record Succeed(Json answer) implements Step {}

  record Fail(HotrowException error) implements Step {}

  /** Try again, no sooner than {@code retryAfter}. If {@code instanceFailed}, another instance should get the attempt. */
  record Retry(boolean instanceFailed, Duration retryAfter) implements Step {}

  /** The refusals that an earlier attempt would meet too, however late it arrived. */
  private static final Set<String> LASTING = Set.of("invalid_request", "too_large", "id_reused", "not_held");
  private static final long LONGEST_ANSWER_NANOS = Duration.ofSeconds(1).toNanos();
  private static final long FIRST_BACKOFF_NANOS = Duration.ofMillis(50).toNanos();
  private static final long LONGEST_BACKOFF_NANOS = Duration.ofSeconds(1).toNanos();
  private static final String OWN_LOCK = ". The call was made inside a transaction, and the caller's own transaction may hold the"
      + " row, for example through a foreign key. Make the call before the transaction writes, or outside it";

  private final Request request;
  private final boolean inTransaction;
  private boolean mayHaveHappened;
  private HotrowException lastFailure;

  RetryPolicy(Request request, boolean inTransaction) {
    this.request = request;
    this.inTransaction = inTransaction;
  }

  Step after(String url, Outcome outcome) {
    if (outcome instanceof Outcome.Answer answer) {
      return afterAnswer(url, answer);
    }
    if (outcome instanceof Outcome.NotSent notSent) {
      lastFailure = new UnavailableException("hotrow at " + url + " cannot be reached: " + notSent.reason(), false);
      return new Retry(true, Duration.ZERO);
    }
    if (outcome instanceof Outcome.Lost lost) {
      return afterUnknown("hotrow at " + url + " did not answer: " + lost.reason(), new Retry(true, Duration.ZERO));
    }
    return new Fail(truthful(((Outcome.Misconfigured) outcome).error().get()));
  }

  /** The error of a call that has run out of time after a {@link Retry}. */
  HotrowException giveUp() {
    assert lastFailure != null;
    return truthful(lastFailure);
  }

  /** Once an attempt may have happened, no error may say that nothing was changed. */
  HotrowException truthful(HotrowException error) {
    return mayHaveHappened ? new OutcomeUnknownException(request, error) : error;
  }

  boolean mayHaveHappened() {
    return mayHaveHappened;
  }

  /**
   * How much of the deadline must be left for another attempt, since one that is abandoned turns a refusal into an unknown
   * outcome. A row that is still locked takes as long to be refused as it did in the last attempt.
   */
  long nanosForAnswer(long deadlineNanos, long lastAttemptNanos) {
    boolean rowLocked = lastFailure instanceof UnavailableException unavailable && unavailable.rowLocked();
    return Math.max(Math.min(deadlineNanos / 4, LONGEST_ANSWER_NANOS), rowLocked ? lastAttemptNanos : 0);
  }

  /** The pause after this many attempts. {@code random} is from 0 to 1, and takes off up to half. */
  static long backoffNanos(int attempts, double random) {
    long full = Math.min(LONGEST_BACKOFF_NANOS, FIRST_BACKOFF_NANOS << Math.min(attempts - 1, 10));
    return (long) (full * (1 - random / 2));
  }

  private Step afterAnswer(String url, Outcome.Answer answer) {
    if (answer.isSuccess()) {
      return new Succeed(answer.body());
    }
    String code = answer.code();
    if (code == null) {
      return afterForeignAnswer(url, answer);
    }
    if (code.equals("unavailable") || code.equals("overloaded")) {
      return afterTemporaryRefusal(answer);
    }
    if (answer.status() >= 500) {
      return afterUnknown(answer.body().text("detail"), new Retry(true, answer.retryAfter()));
    }
    if (mayHaveHappened && request.kind() == Request.Kind.UNLOCK && code.equals("not_held")) {
      return new Succeed(Json.NULL);
    }
    HotrowException refusal = Problems.exception(answer.body());
    return new Fail(isLasting(code) ? refusal : truthful(refusal));
  }

  /** A reservation that has ended never takes stock again. Any other state may change, and let a late attempt through. */
  private boolean isLasting(String code) {
    return LASTING.contains(code) || code.equals("wrong_state") && request.template().endsWith("/reserve");
  }

  private Step afterTemporaryRefusal(Outcome.Answer answer) {
    boolean rowLocked = answer.body().flag("row_locked");
    if (rowLocked && inTransaction) {
      return new Fail(truthful(new UnavailableException(answer.body().text("detail") + OWN_LOCK, true)));
    }
    lastFailure = Problems.exception(answer.body());
    return new Retry(lastFailure instanceof UnavailableException && !rowLocked, answer.retryAfter());
  }

  /** A proxy or another program has answered in hotrow's place. */
  private Step afterForeignAnswer(String url, Outcome.Answer answer) {
    String what = url + " gave the status " + answer.status() + ", without hotrow's answer";
    if (answer.status() == 429) {
      lastFailure = new OverloadedException(what);
      return new Retry(false, answer.retryAfter());
    }
    if (answer.status() == 408) {
      lastFailure = new UnavailableException(what, false);
      return new Retry(true, answer.retryAfter());
    }
    if (answer.status() >= 300 && answer.status() < 500) {
      return new Fail(truthful(answer.status() == 413 ? new TooLargeException(what) : new WrongUrlException(what)));
    }
    return afterUnknown(what, new Retry(true, answer.retryAfter()));
  }

  private Step afterUnknown(String what, Retry retry) {
    mayHaveHappened |= request.kind() != Request.Kind.READ;
    lastFailure = new UnavailableException(what, false);
    return request.kind() == Request.Kind.UNREPEATABLE ? new Fail(giveUp()) : retry;
  }
}
