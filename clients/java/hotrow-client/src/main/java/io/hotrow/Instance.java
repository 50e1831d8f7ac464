package io.hotrow;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** One server. No call is sent to it until it has shown that it is a hotrow that accepts this client. */
final class Instance {
  private static final long AVOIDED_NANOS = Duration.ofSeconds(10).toNanos();
  private static final Duration READY_TIMEOUT = Duration.ofSeconds(3);

  private final Http http;
  private final Batcher batcher;
  /** The calls of a batch share the server's deadline, so those made inside a transaction have their own batches. */
  private final Batcher batcherInTransaction;
  private final Settings settings;

  private volatile Info info;
  private volatile long avoidedUntil = System.nanoTime();
  /** Guarded by this. Calls that arrive together share one handshake, and one that has failed is made again. */
  private CompletableFuture<Outcome> handshake;

  Instance(Http http, Settings settings, Executor executor) {
    this.http = http;
    this.settings = settings;
    this.batcher = new Batcher(http, executor, settings.batchHeadTimeout());
    this.batcherInTransaction = new Batcher(http, executor, settings.batchHeadTimeout());
  }

  String url() {
    return http.url();
  }

  /** Null until the handshake has succeeded. */
  Info info() {
    return info;
  }

  void send(Attempt attempt, boolean joinable) {
    if (info != null) {
      dispatch(attempt, joinable);
      return;
    }
    handshake().thenAccept(failure -> {
      if (failure == null) {
        dispatch(attempt, joinable);
      } else {
        attempt.end(failure);
      }
    });
  }

  CompletableFuture<Boolean> ready() {
    Duration timeout = Durations.min(READY_TIMEOUT, settings.deadline());
    CompletableFuture<Outcome> accepted = info == null ? handshake() : CompletableFuture.completedFuture(null);
    return accepted.thenCompose(failure -> failure == null ? http.probe("/readyz", timeout) : accepted)
        .thenApply(outcome -> outcome instanceof Outcome.Answer answer && answer.status() == 200)
        .completeOnTimeout(false, timeout.toNanos(), TimeUnit.NANOSECONDS);
  }

  void markFailed(long now) {
    avoidedUntil = now + AVOIDED_NANOS;
  }

  /** For how many more nanoseconds other instances are preferred. */
  long avoidedFor(long now) {
    return Math.max(0, avoidedUntil - now);
  }

  private void dispatch(Attempt attempt, boolean joinable) {
    if (settings.batching() && joinable && Batcher.isSmall(attempt.request())) {
      (attempt.headers().serverDeadline() == null ? batcher : batcherInTransaction).submit(attempt);
    } else {
      http.send(attempt);
    }
  }

  private synchronized CompletableFuture<Outcome> handshake() {
    if (handshake == null || handshake.isDone() && info == null) {
      handshake = http.probe("/v1/info", settings.deadline()).thenApply(probe -> {
        Outcome failure = Handshake.failure(url(), probe);
        if (failure == null) {
          info = Info.from(((Outcome.Answer) probe).body());
        }
        return failure;
      });
    }
    return handshake;
  }
}
