package io.hotrow;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Joins one instance's concurrent calls, which must have the same server deadline. A lone call goes to its own route. While
 * others are outstanding, calls queue, and the queue leaves as a batch whenever no earlier batch is waiting for the head of
 * its response.
 */
final class Batcher {
  private static final int MOST_CALLS = 1000;
  private static final int MOST_BYTES = 1 << 20;
  private static final int LARGEST_JOINED_BYTES = 16 << 10;

  private final Http http;
  private final Executor executor;
  private final Duration headTimeout;
  private final AtomicInteger outstanding = new AtomicInteger();
  private final Runnable onEnded = outstanding::decrementAndGet;

  // Guarded by this.
  private final Queue<Attempt> queue = new ArrayDeque<>();
  private boolean sending;
  private int holds;

  /** A batch whose head has not come within {@code headTimeout} may be on a dead connection, and no longer holds the queue back. */
  Batcher(Http http, Executor executor, Duration headTimeout) {
    this.http = http;
    this.executor = executor;
    this.headTimeout = headTimeout;
  }

  static boolean isSmall(Request request) {
    return request.size() <= LARGEST_JOINED_BYTES;
  }

  void submit(Attempt attempt) {
    boolean alone = outstanding.getAndIncrement() == 0;
    attempt.whenEnded(onEnded);
    if (alone) {
      http.send(attempt);
    } else {
      update(() -> queue.add(attempt));
    }
  }

  /** Keeps the queue from leaving while a batch hands out answers, so that the callers who wake together share the next batch. */
  void holdQueueDuring(Runnable handOut) {
    update(() -> holds++);
    try {
      handOut.run();
    } finally {
      update(() -> holds--);
    }
  }

  /** Changes the state, and sends the queue if it may now leave. */
  private void update(Runnable change) {
    synchronized (this) {
      change.run();
      if (sending || holds > 0 || queue.isEmpty()) {
        return;
      }
      sending = true;
    }
    executor.execute(this::sendQueue);
  }

  private void sendQueue() {
    CompletableFuture<Void> head = new CompletableFuture<>();
    head.completeOnTimeout(null, headTimeout.toNanos(), TimeUnit.NANOSECONDS).thenRun(() -> update(() -> sending = false));
    new Batch(http, this, head).send(takeBatch());
  }

  private synchronized List<Attempt> takeBatch() {
    List<Attempt> next = new ArrayList<>(Math.min(queue.size(), MOST_CALLS));
    int bytes = 0;
    while (!queue.isEmpty() && next.size() < MOST_CALLS && bytes + queue.peek().request().size() <= MOST_BYTES) {
      bytes += queue.peek().request().size();
      next.add(queue.remove());
    }
    return next;
  }
}
