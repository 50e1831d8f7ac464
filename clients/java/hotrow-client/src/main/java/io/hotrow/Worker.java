package io.hotrow;

import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/**
 * Claims the ticks and tasks of one job, and handles each on a thread of its own while it renews the run's lease. It keeps the
 * JVM running until it is closed.
 */
public final class Worker implements AutoCloseable {
  /**
   * A run succeeds if its handler returns, and is retried as the job's config says if it throws. A run whose worker dies goes to
   * another, so the work must be idempotent.
   *
   * @param <T> the payload
   */
  @FunctionalInterface
  public interface Handler<T> {
    void handle(Task<T> task) throws Exception;
  }

  /** A {@link Handler} together with the reading of its payload, which may fail too. */
  interface Work {
    void run(ClaimedRun<Json> run) throws Exception;
  }

  private static final System.Logger LOG = System.getLogger(Worker.class.getName());
  private static final int HIGHEST_CONCURRENCY = 1000;
  private static final Duration LONG_POLL = Duration.ofSeconds(20);
  /** The process's id and host, for the job's history. */
  private static final String NAME = ManagementFactory.getRuntimeMXBean().getName();

  private final Transport transport;
  private final Route route;
  private final Work work;
  private final Semaphore freeSlots;
  private final RunLeases leases;
  private final RunResults results;
  private final Thread claimer;
  private final Set<CompletableFuture<Void>> unfinished = ConcurrentHashMap.newKeySet();
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();
  private volatile int failedClaims;

  private Worker(Transport transport, Route route, int concurrency, Work work) {
    this.transport = transport;
    this.route = route;
    this.work = work;
    this.freeSlots = new Semaphore(concurrency);
    this.leases = new RunLeases(transport, route);
    this.results = new RunResults(transport, route, leases::lease);
    this.claimer = new Thread(this::claimUntilStopped, "hotrow-" + route.name());
  }

  static Worker start(Transport transport, Route route, int concurrency, Work work) {
    if (concurrency < 1 || concurrency > HIGHEST_CONCURRENCY) {
      throw new IllegalArgumentException("concurrency must be from 1 to " + HIGHEST_CONCURRENCY + ", but is " + concurrency);
    }
    Worker worker = new Worker(transport, route, concurrency, work);
    worker.claimer.setDaemon(false);
    worker.claimer.start();
    return worker;
  }

  /** Whether the last claim failed, as it does if hotrow is down or the job is not a worker's. The worker logs why, and goes on. */
  public boolean isFailing() {
    return failedClaims > 0;
  }

  /** Stops claiming. The result completes when the handlers that are running have ended, and their results have been sent. */
  public CompletionStage<Void> stop() {
    claimer.interrupt();
    return stopped.minimalCompletionStage();
  }

  /** Stops, and waits for the handlers. So a handler must call {@link #stop} instead. */
  @Override
  public void close() {
    stop().toCompletableFuture().join();
  }

  private void claimUntilStopped() {
    try {
      String id = UUID.randomUUID().toString();
      while (!transport.isClosed()) {
        freeSlots.acquire();
        freeSlots.release();
        // A claim whose answer was lost may have been given runs, and the same id fetches them.
        if (claim(id)) {
          id = UUID.randomUUID().toString();
        }
      }
    } catch (InterruptedException e) {
      // The worker has been stopped.
    } finally {
      CompletableFuture.allOf(unfinished.toArray(CompletableFuture<?>[]::new)).join();
      stopped.complete(null);
    }
  }

  /** Gives whether the claim was answered. Only this thread takes slots, so those that it asks for stay free. */
  private boolean claim(String id) throws InterruptedException {
    int max = freeSlots.availablePermits();
    // A retry does not wait, so that a worker with nothing to do stops counting as failing.
    Operation claim = Operation.waiting(isFailing() ? Duration.ZERO : LONG_POLL,
        waitMs -> route.post("claim", id, new Body().with("id", id).with("max", max).with("wait_ms", waitMs).with("worker", NAME)));
    Call.Reply reply;
    try {
      reply = Call.await(transport.call(claim, answer -> answer));
    } catch (RuntimeException e) {
      pauseAfter(e);
      return false;
    }
    failedClaims = 0;
    for (Json run : reply.body().get("runs").elements()) {
      freeSlots.acquireUninterruptibly();
      begin(new ClaimedRun<>(run, leases.keep(run.text("handle"), reply), run.get("payload")));
    }
    return true;
  }

  private void pauseAfter(RuntimeException failure) throws InterruptedException {
    if (claimer.isInterrupted() || transport.isClosed()) {
      return;
    }
    // A failure that lasts is logged less and less often.
    if (Integer.bitCount(++failedClaims) == 1) {
      LOG.log(System.Logger.Level.ERROR, "Could not claim the runs of " + route.name() + ", and will try again", failure);
    }
    TimeUnit.NANOSECONDS.sleep(RetryPolicy.backoffNanos(failedClaims, ThreadLocalRandom.current().nextDouble()));
  }

  private void begin(ClaimedRun<Json> run) {
    CompletableFuture<Void> finished = new CompletableFuture<>();
    unfinished.add(finished);
    transport.threads().execute(() -> {
      CompletableFuture<Void> reported = handle(run);
      freeSlots.release();
      reported.thenRun(() -> {
        leases.drop(run.handle());
        unfinished.remove(finished);
        finished.complete(null);
      });
    });
  }

  /** A lost run that fails is not reported, since the loss may be the cause. It goes to another worker, and uses up no retry. */
  private CompletableFuture<Void> handle(ClaimedRun<Json> run) {
    if (!run.isHeld()) {
      return CompletableFuture.completedFuture(null);
    }
    Throwable failure = null;
    try (Interrupter interrupter = new Interrupter()) {
      run.lost().thenRun(interrupter::interrupt);
      work.run(run);
    } catch (Exception | Error e) {
      failure = e;
      LOG.log(System.Logger.Level.WARNING, "The handler failed in " + run, e);
    }
    boolean wasHeld = run.clock().stop();
    return wasHeld || failure == null ? results.report(run.handle(), failure) : CompletableFuture.completedFuture(null);
  }

  /** Interrupts the thread that made it, but not once that thread has gone on to other work. */
  private static final class Interrupter implements AutoCloseable {
    private Thread thread = Thread.currentThread();

    synchronized void interrupt() {
      if (thread != null) {
        thread.interrupt();
      }
    }

    @Override
    public synchronized void close() {
      thread = null;
      Thread.interrupted();
    }
  }
}
