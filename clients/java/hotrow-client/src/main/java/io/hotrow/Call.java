package io.hotrow;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/**
 * One call, from its first attempt to its result. Its attempts follow one another, so only cancelling needs a lock.
 *
 * @param <T> the result
 */
final class Call<T> extends CompletableFuture<T> {
  /**
   * Makes the result from a successful answer.
   *
   * @param <T> the result
   */
  @FunctionalInterface
  interface Reader<T> {
    /** {@code sentAt} is a value of {@link System#nanoTime} from before the answered attempt was sent. */
    T read(Json answer, long sentAt);

    /** Undoes a result that nobody will get, because the future was completed or cancelled first. */
    default void discard(T result) {}
  }

  private static final System.Logger LOG = System.getLogger(Call.class.getName());

  private final Transport transport;
  private final Operation operation;
  private final Reader<T> reader;
  private final Attempt.Headers headers;
  private final Request first;
  private final RetryPolicy policy;
  private final long startedAt = System.nanoTime();
  private final long waitEndsAt;
  private final long deadlineAt;
  private final long attemptNanos;

  private int attempts;
  private int unreachable;
  private String unreachableReasons = "";
  private volatile boolean awaited;
  private volatile boolean interrupted;
  // Guarded by this.
  private Attempt current;
  private boolean pausing;
  private Future<?> timer;

  /** Runs on the caller's thread, whose transaction and trace it reads. */
  Call(Transport transport, Operation operation, Reader<T> reader) {
    this.transport = transport;
    this.operation = operation;
    this.reader = reader;
    this.first = operation.request().apply(Durations.millis(operation.serverWait()));
    boolean inTransaction = first.mayWaitForRows() && transport.inTransaction();
    this.headers = new Attempt.Headers(transport.traceparent(), inTransaction ? transport.settings().deadlineInTransaction() : null);
    this.policy = new RetryPolicy(first, inTransaction);

    Duration deadline = transport.settings().deadline();
    if (operation.limit() != null) {
      deadline = Durations.min(deadline, operation.limit());
    }
    this.waitEndsAt = startedAt + operation.serverWait().toNanos();
    this.deadlineAt = waitEndsAt + deadline.toNanos();
    // A frozen instance must leave time for another, and so must a dead connection before a lease ends.
    boolean needsSecondChance = transport.router().instances().size() > 1 || operation.limit() != null;
    this.attemptNanos = deadline.toNanos() / (needsSecondChance ? 2 : 1);
  }

  /** Blocks for the result of a future that the transport made. An interrupt ends the call, and stays set. */
  static <T> T await(CompletableFuture<T> future) {
    if (future instanceof Call<T> call) {
      call.awaited = true;
      try {
        call.get();
      } catch (InterruptedException e) {
        call.interrupt();
        Thread.currentThread().interrupt();
      } catch (ExecutionException e) {
        // The join below throws the cause.
      }
    }
    try {
      return future.join();
    } catch (CompletionException e) {
      // The exception was made on one of the client's threads, whose stack would tell the caller nothing.
      throw (RuntimeException) e.getCause().fillInStackTrace();
    }
  }

  /** Stops the retries, and closes the connection unless other calls share it. A write may still happen. */
  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    boolean cancelled = super.cancel(mayInterruptIfRunning);
    interrupt();
    return cancelled;
  }

  void attempt() {
    long now = System.nanoTime();
    long waitLeft = Math.max(0, waitEndsAt - now);
    Request request = attempts == 0 ? first : operation.request().apply(TimeUnit.NANOSECONDS.toMillis(waitLeft));
    Instance instance = transport.router().choose(request.routingName(), now);
    Attempt attempt = new Attempt(request, headers, operation.joinable(), outcome -> ended(instance, now, outcome));
    attempts++;
    synchronized (this) {
      current = attempt;
      timer = transport.threads().at(now + Math.min(deadlineAt - now, waitLeft + attemptNanos), () -> attempt.abandon("it timed out"));
    }
    if (interrupted || isDone()) {
      interrupt();
    } else {
      instance.send(attempt);
    }
  }

  /** Ends the attempt in flight, or the pause. If the call is between the two, its next step sees the flag. */
  private void interrupt() {
    interrupted = true;
    Attempt attempt;
    synchronized (this) {
      attempt = current;
    }
    if (attempt != null) {
      attempt.abandon("the call was cancelled");
    } else if (endPause()) {
      fail(policy.truthful(new CancelledException()));
    }
  }

  private void ended(Instance instance, long sentAt, Outcome outcome) {
    synchronized (this) {
      timer.cancel(false);
      current = null;
    }
    RetryPolicy.Step step = policy.after(instance.url(), outcome);
    if (step instanceof RetryPolicy.Succeed success) {
      succeed(success.answer(), sentAt);
    } else if (step instanceof RetryPolicy.Fail failure) {
      fail(failure.error());
    } else if (interrupted) {
      fail(policy.truthful(new CancelledException()));
    } else {
      retry(instance, outcome, (RetryPolicy.Retry) step);
    }
  }

  private void retry(Instance instance, Outcome outcome, RetryPolicy.Retry retry) {
    long now = System.nanoTime();
    if (retry.instanceFailed()) {
      instance.markFailed(now);
    }
    Router router = transport.router();
    if (outcome instanceof Outcome.NotSent notSent && notSent.unreachable() && router.anyInfo() == null) {
      unreachableReasons += (unreachable++ == 0 ? "" : "; ") + instance.url() + ": " + notSent.reason();
      if (unreachable >= router.instances().size()) {
        fail(new WrongUrlException("No hotrow can be reached. Check the URL, and that the server runs. " + unreachableReasons));
        return;
      }
    }
    boolean anotherIsUntried = retry.instanceFailed() && attempts < router.instances().size();
    long pauseNanos = anotherIsUntried ? 0
        : Math.max(retry.retryAfter().toNanos(), RetryPolicy.backoffNanos(attempts, ThreadLocalRandom.current().nextDouble()));
    if (now + pauseNanos - deadlineAt >= 0) {
      fail(policy.giveUp());
      return;
    }
    synchronized (this) {
      pausing = true;
      timer = transport.threads().at(now + pauseNanos, () -> {
        if (endPause()) {
          attempt();
        }
      });
    }
    if (interrupted) {
      interrupt();
    }
  }

  /** The timer and an interrupt may race to end a pause. Only the one that gets true goes on with the call. */
  private synchronized boolean endPause() {
    boolean wasPausing = pausing;
    pausing = false;
    return wasPausing;
  }

  private void succeed(Json answer, long sentAt) {
    T result;
    try {
      result = reader.read(answer, sentAt);
    } catch (RuntimeException e) {
      HotrowException unreadable = new UnavailableException("The answer to " + first.template() + " cannot be read: " + e, false);
      fail(first.kind() == Request.Kind.READ ? unreadable : new OutcomeUnknownException(first, unreadable));
      return;
    }
    finish("ok", () -> {
      if (!complete(result)) {
        reader.discard(result);
      }
    });
  }

  private void fail(HotrowException error) {
    finish(error.code(), () -> completeExceptionally(error));
  }

  /** A blocked caller is woken directly. A future's callbacks get a worker, so that they cannot stall the rest of a batch. */
  private void finish(String outcome, Runnable completion) {
    CallObserver observer = transport.settings().observer();
    if (observer != null) {
      try {
        Duration time = Duration.ofNanos(System.nanoTime() - startedAt);
        observer.onCall(new CallObserver.Report(first.method() + " " + first.template(), outcome, time, attempts));
      } catch (RuntimeException e) {
        LOG.log(System.Logger.Level.WARNING, "The observer of hotrow's calls failed", e);
      }
    }
    if (awaited) {
      completion.run();
    } else {
      transport.threads().execute(completion);
    }
  }
}
