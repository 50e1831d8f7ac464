package io.hotrow;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Executor;

/**
 * Joins one instance's concurrent calls, without a timer. A lone call goes to its own route. While others are outstanding,
 * calls queue, and the queue leaves as a batch whenever no earlier batch is waiting for the head of its response.
 */
final class Batcher {
  private static final int MOST_CALLS = 1000;
  private static final int MOST_BYTES = 1 << 20;
  private static final int LARGEST_JOINED_BYTES = 16 << 10;

  private final Http http;
  private final Executor executor;

  // Guarded by this.
  private final Queue<Attempt> queue = new ArrayDeque<>();
  private int outstanding;
  private boolean sending;

  Batcher(Http http, Executor executor) {
    this.http = http;
    this.executor = executor;
  }

  static boolean isSmall(Request request) {
    return request.size() <= LARGEST_JOINED_BYTES;
  }

  void submit(Attempt attempt) {
    boolean alone;
    boolean startSending = false;
    synchronized (this) {
      alone = outstanding++ == 0;
      if (!alone) {
        queue.add(attempt);
        startSending = !sending;
        sending = true;
      }
    }
    attempt.whenEnded(this::ended);
    if (alone) {
      http.send(attempt);
    } else if (startSending) {
      executor.execute(this::sendQueue);
    }
  }

  private synchronized void ended() {
    assert outstanding > 0;
    outstanding--;
  }

  /** Runs on a worker, so that the callers who wake together can all join the batch before it leaves. */
  private void sendQueue() {
    List<Attempt> next = takeBatch();
    if (!next.isEmpty()) {
      Batch.send(http, next).thenRunAsync(this::sendQueue, executor);
    }
  }

  private synchronized List<Attempt> takeBatch() {
    List<Attempt> next = new ArrayList<>();
    int bytes = 0;
    while (!queue.isEmpty() && next.size() < MOST_CALLS && bytes + queue.peek().request().size() <= MOST_BYTES) {
      bytes += queue.peek().request().size();
      next.add(queue.remove());
    }
    sending = !next.isEmpty();
    return next;
  }
}
