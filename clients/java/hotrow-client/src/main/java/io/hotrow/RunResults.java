package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Tells the server how one worker's runs ended. The results that come while a request is in flight share the next. */
final class RunResults {
  /** {@code error} is null for a success. */
  private record Result(String handle, String error, CompletableFuture<Void> sent) {}

  private static final System.Logger LOG = System.getLogger(RunResults.class.getName());
  private static final int MOST_RESULTS = 1000;
  private static final int LONGEST_ERROR_BYTES = 1000;
  /** JSON can make an error six times as long, and a request must stay below 1 MiB. */
  private static final int MOST_ERRORS = 100;

  private final Transport transport;
  private final Route route;
  private final Supplier<Duration> lease;

  // Guarded by this.
  private final Queue<Result> queue = new ArrayDeque<>();
  private boolean sending;

  RunResults(Transport transport, Route route, Supplier<Duration> lease) {
    this.transport = transport;
    this.route = route;
    this.lease = lease;
  }

  /** {@code failure} is null for a success. The future completes when the server has answered, or has been tried for a lease. */
  synchronized CompletableFuture<Void> report(String handle, Throwable failure) {
    Result result = new Result(handle, failure == null ? null : describe(failure), new CompletableFuture<>());
    queue.add(result);
    if (!sending) {
      sending = true;
      transport.threads().execute(this::sendQueue);
    }
    return result.sent();
  }

  private static String describe(Throwable failure) {
    byte[] text = failure.toString().getBytes(UTF_8);
    return new String(text, 0, Math.min(text.length, LONGEST_ERROR_BYTES), UTF_8);
  }

  private void sendQueue() {
    for (List<Result> results = take(); !results.isEmpty(); results = take()) {
      send(results);
      results.forEach(result -> result.sent().complete(null));
    }
  }

  private synchronized List<Result> take() {
    List<Result> results = new ArrayList<>();
    int errors = 0;
    while (!queue.isEmpty() && results.size() < MOST_RESULTS && errors < MOST_ERRORS) {
      errors += queue.peek().error() == null ? 0 : 1;
      results.add(queue.remove());
    }
    sending = !results.isEmpty();
    return results;
  }

  private void send(List<Result> results) {
    List<Body> lines = results.stream().map(result -> new Body().with("handle", result.handle()).with("error", result.error())).toList();
    try {
      Operation finish = Operation.persistent(route.post("finish", null, new Body().with("results", lines)), lease.get());
      Json lost = Call.await(transport.call(finish, reply -> reply.body().get("lost")));
      if (!lost.elements().isEmpty()) {
        LOG.log(System.Logger.Level.WARNING, "These runs of " + route.name() + " had already ended in another way: " + lost);
      }
    } catch (RuntimeException e) {
      LOG.log(System.Logger.Level.WARNING, "Could not finish " + results.size() + " runs of " + route.name() + ", which may run again", e);
    }
  }
}
