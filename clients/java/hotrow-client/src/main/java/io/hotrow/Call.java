package io.hotrow;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * One call, from its first attempt to its result. Its steps follow one another, so only cancelling needs a lock.
 *
 * <p>The thread that blocks for the call judges each attempt's outcome itself, and a worker does so if no thread blocks. So
 * the thread that reads a batch only hands outcomes over, and no callback can stall it.
 *
 * @param <T> the result
 */
final class Call<T> extends CompletableFuture<T> {
  /**
   * A successful answer.
   *
   * @param sentAt a value of {@link System#nanoTime} from before the answered attempt was sent
   * @param repeated whether an earlier attempt may have happened too
   */
  record Reply(Json body, long sentAt, boolean repeated) {}

  /**
   * Makes the result from a successful answer.
   *
   * @param <T> the result
   */
  @FunctionalInterface
  interface Reader<T> {
    T read(Reply reply);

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
  private HotrowException failure;
  private Thread failedOn;
  private volatile Thread waiter;
  private volatile Runnable stepForWaiter;
  private volatile boolean interrupted;
  // Guarded by this.
  private Attempt current;
  private boolean pausing;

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
    if (operation.deadline() != null) {
      deadline = operation.deadline().apply(deadline);
    }
    this.waitEndsAt = startedAt + operation.serverWait().toNanos();
    this.deadlineAt = waitEndsAt + deadline.toNanos();
    // A frozen instance must leave time for another, and so must a dead connection before a lease ends.
    boolean needsSecondChance = transport.router().instances().size() > 1 || operation.deadline() != null;
    this.attemptNanos = deadline.toNanos() / (needsSecondChance ? 2 : 1);
  }

  /** Blocks for the result of a future that the transport made. An interrupt ends the call, and stays set. */
  static <T> T await(CompletableFuture<T> future) {
    return future instanceof Call<T> call ? call.runSteps(true) : resultOf(future);
  }

  /** As {@link #await}, but the call goes on after an interrupt. */
  static <T> T awaitUninterruptibly(CompletableFuture<T> future) {
    return future instanceof Call<T> call ? call.runSteps(false) : resultOf(future);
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
    long expiresAt = now + Math.min(deadlineAt - now, waitLeft + attemptNanos);
    Attempt attempt = new Attempt(request, headers, expiresAt, outcome -> runStep(() -> ended(instance, now, outcome)));
    attempts++;
    synchronized (this) {
      current = attempt;
    }
    transport.timeouts().add(attempt);
    if (interrupted || isDone()) {
      attempt.abandon("the call was cancelled");
    } else {
      instance.send(attempt, operation.joinable());
    }
  }

  /** Ends the attempt in flight, or the pause. If the call is between the two, its next step sees the flag. */
  void interrupt() {
    interrupted = true;
    Attempt attempt;
    synchronized (this) {
      attempt = current;
    }
    if (attempt != null && operation.abandonable()) {
      attempt.abandon("the call was cancelled");
    } else if (endPause()) {
      runStep(() -> fail(policy.truthful(new CancelledException())));
    }
  }

  private static <T> T resultOf(CompletableFuture<T> future) {
    try {
      return future.join();
    } catch (CompletionException e) {
      throw (RuntimeException) e.getCause();
    }
  }

  private T runSteps(boolean interruptible) {
    Thread caller = Thread.currentThread();
    waiter = caller;
    boolean wasInterrupted = false;
    while (!isDone()) {
      Runnable step = stepForWaiter;
      if (step != null) {
        stepForWaiter = null;
        step.run();
      } else if (Thread.interrupted()) {
        wasInterrupted = true;
        if (interruptible) {
          interrupt();
        }
      } else {
        LockSupport.park(this);
      }
    }
    if (wasInterrupted) {
      caller.interrupt();
    }
    if (failure == null) {
      return join();
    }
    // A worker's stack would tell the caller nothing.
    throw failedOn == caller ? failure : (HotrowException) failure.fillInStackTrace();
  }

  private void runStep(Runnable step) {
    Thread blocked = waiter;
    if (blocked == null) {
      transport.threads().execute(step);
    } else {
      assert stepForWaiter == null;
      stepForWaiter = step;
      LockSupport.unpark(blocked);
    }
  }

  private void ended(Instance instance, long sentAt, Outcome outcome) {
    synchronized (this) {
      transport.timeouts().remove(current);
      current = null;
    }
    RetryPolicy.Step step = policy.after(instance.url(), outcome);
    if (step instanceof RetryPolicy.Succeed success) {
      succeed(new Reply(success.answer(), sentAt, policy.mayHaveHappened()));
    } else if (step instanceof RetryPolicy.Fail refusal) {
      fail(refusal.error());
    } else if (interrupted) {
      fail(policy.truthful(new CancelledException()));
    } else {
      retry(instance, sentAt, outcome, (RetryPolicy.Retry) step);
    }
  }

  private void retry(Instance instance, long sentAt, Outcome outcome, RetryPolicy.Retry retry) {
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
    if (now + pauseNanos + policy.nanosForAnswer(deadlineAt - waitEndsAt, now - sentAt) - deadlineAt >= 0) {
      fail(policy.giveUp());
    } else {
      pauseUntil(now + pauseNanos);
    }
  }

  private void pauseUntil(long time) {
    synchronized (this) {
      pausing = true;
    }
    transport.threads().at(time, () -> {
      if (endPause()) {
        attempt();
      }
    });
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

  private void succeed(Reply reply) {
    T result;
    try {
      result = reader.read(reply);
    } catch (RuntimeException e) {
      HotrowException unreadable = new UnavailableException("The answer to " + first.template() + " cannot be read: " + e, false);
      fail(first.kind() == Request.Kind.READ ? unreadable : new OutcomeUnknownException(first, unreadable));
      return;
    }
    report("ok");
    if (!complete(result)) {
      reader.discard(result);
    }
    wakeLateWaiter();
  }

  private void fail(HotrowException error) {
    report(error.code());
    failure = error;
    failedOn = Thread.currentThread();
    completeExceptionally(error);
    wakeLateWaiter();
  }

  /** A thread may have begun to block after a worker had taken the last step. */
  private void wakeLateWaiter() {
    if (waiter != Thread.currentThread()) {
      LockSupport.unpark(waiter);
    }
  }

  private void report(String outcome) {
    CallObserver observer = transport.settings().observer();
    if (observer == null) {
      return;
    }
    try {
      Duration time = Duration.ofNanos(System.nanoTime() - startedAt);
      observer.onCall(new CallObserver.Report(first.method() + " " + first.template(), outcome, time, attempts));
    } catch (RuntimeException e) {
      LOG.log(System.Logger.Level.WARNING, "The observer of hotrow's calls failed", e);
    }
  }
}
