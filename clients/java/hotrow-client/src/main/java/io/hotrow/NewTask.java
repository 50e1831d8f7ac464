package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;

/** A task that has yet to be enqueued. It is due at once, unless it is given a time or a delay. It is not thread-safe. */
public final class NewTask {
  // The server's limits, which it cannot apply to a row that the caller inserts.
  private static final int LONGEST_ID_BYTES = 255;
  private static final int LARGEST_PAYLOAD_BYTES = 64 << 10;
  private static final Duration FURTHEST_AHEAD = Duration.ofDays(3650);

  private final Transport transport;
  private final Route route;
  private final String job;
  private final String id;
  private Json payload = Json.NULL;
  // At most one of these two is set.
  private Instant at;
  private Duration delay;

  NewTask(Transport transport, Route route, String job, String id) {
    this.transport = transport;
    this.route = route;
    this.job = job;
    this.id = requireNonNull(id, "id");
  }

  /** Any value that {@link Json#of} takes, of up to 64 KiB as JSON. */
  public NewTask payload(Object value) {
    payload = Json.of(value);
    return this;
  }

  public NewTask at(Instant time) {
    at = requireNonNull(time, "time");
    delay = null;
    return this;
  }

  public NewTask delay(Duration time) {
    if (requireNonNull(time, "time").isNegative() || time.compareTo(FURTHEST_AHEAD) > 0) {
      throw new IllegalArgumentException("A task's delay must be from zero to ten years, but is " + time);
    }
    delay = time;
    at = null;
    return this;
  }

  /** Enqueues the task over HTTP, whatever becomes of the caller's transaction. The id makes it idempotent. */
  public TaskStatus enqueue() {
    return Call.await(enqueueAsync());
  }

  public CompletableFuture<TaskStatus> enqueueAsync() {
    Body body = new Body().with("id", id).with("at", at).with("delay_ms", Durations.millis(delay))
        .with("payload", payload.isNull() ? null : payload);
    return transport.call(route.post("enqueue", id, body), TaskStatus::from);
  }

  /** Enqueues the task in the current transaction, which {@link Hotrow.Builder#transactions} supplies. */
  public void enqueueInTransaction() {
    enqueueInTransaction(transport.currentConnection());
  }

  /**
   * Enqueues the task if, and only if, the open transaction of {@code connection} commits. A delay counts from this machine's
   * clock, and nothing checks that the job exists.
   *
   * @throws IdReusedException if the job already has a task with this id, and the transaction must roll back
   * @throws SqlFailedException if the statement fails for another reason
   */
  public void enqueueInTransaction(Connection connection) {
    Instant now = Instant.now();
    Instant due = at != null ? at : now.plus(delay == null ? Duration.ZERO : delay);
    String text = payload.isNull() ? null : payload.toString();
    if (id.isEmpty() || id.getBytes(UTF_8).length > LONGEST_ID_BYTES) {
      throw new InvalidRequestException("A task's id must have 1 to " + LONGEST_ID_BYTES + " bytes");
    }
    if (due.isAfter(now.plus(FURTHEST_AHEAD))) {
      throw new InvalidRequestException("A task can be at most ten years ahead, but is due at " + due);
    }
    if (text != null && text.getBytes(UTF_8).length > LARGEST_PAYLOAD_BYTES) {
      throw new TooLargeException("The payload of the task " + id + " is larger than 64 KiB");
    }
    transport.tables(connection).insertTask(job, id, due.toEpochMilli(), text, transport.traceparent());
  }
}
