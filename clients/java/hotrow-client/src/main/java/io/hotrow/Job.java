package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** A job of the server's config. A command's id makes it idempotent, and is random if none is given. */
public final class Job {
  /** Each field after {@code paused} may be null. Only {@link Hotrow#jobs} gives {@code tasks}. */
  public record Status(String name, boolean paused, Instant nextTick, Instant nextRetry, Run running, Run lastRun, TaskCounts tasks) {
    static Status from(Json json) {
      return new Status(json.text("name"), json.flag("paused"), json.time("next_tick"), json.time("next_retry"),
          json.optional("running", Run::from), json.optional("last_run", Run::from), json.optional("tasks", TaskCounts::from));
    }
  }

  /** Each count stops at 10,000. {@code oldestDue} is null if no task is due. */
  public record TaskCounts(long due, long running, long failed, Instant oldestDue) {
    static TaskCounts from(Json json) {
      return new TaskCounts(json.integer("due"), json.integer("running"), json.integer("failed"), json.time("oldest_due"));
    }
  }

  /** {@code state} is running, succeeded, failed or abandoned. {@code finishedAt} and {@code error} may be null. */
  public record Run(Instant tick, long attempt, long token, boolean manual, String state, String instance, Instant startedAt,
      Instant finishedAt, String error) {
    static Run from(Json json) {
      return new Run(json.time("tick"), json.integer("attempt"), json.integer("token"), json.flag("manual"), json.text("state"),
          json.text("instance"), json.time("started_at"), json.time("finished_at"), json.text("error"));
    }
  }

  private final Transport transport;
  private final Route route;
  private final String name;

  Job(Transport transport, String name) {
    this.transport = transport;
    this.route = Route.named("jobs", "{name}", name);
    this.name = name;
  }

  /** Starts a task, which runs the job's handler once. */
  public NewTask newTask(String id) {
    return new NewTask(transport, route, name, id);
  }

  /** Reads a task, or throws {@link NotFoundException}. */
  public TaskStatus task(String id) {
    return Call.await(taskAsync(id));
  }

  public CompletableFuture<TaskStatus> taskAsync(String id) {
    return transport.call(route.get("task", new Query().with("id", requireNonNull(id, "id"))), TaskStatus::from);
  }

  /** Cancels a task that is waiting. One that is running or has ended is a {@link WrongStateException}. */
  public TaskStatus cancel(String id) {
    return Call.await(cancelAsync(id));
  }

  public CompletableFuture<TaskStatus> cancelAsync(String id) {
    return transport.call(route.post("cancel", id, new Body().with("id", requireNonNull(id, "id"))), TaskStatus::from);
  }

  /**
   * Handles the job's ticks and tasks in the background, until the worker is closed. The job needs {@code worker = true}.
   *
   * @param concurrency how many runs to handle at once, from 1 to 1,000
   * @param payloadType what {@link Json#as(Class)} makes of each payload
   */
  public <T> Worker work(int concurrency, Class<T> payloadType, Worker.Handler<T> handler) {
    requireNonNull(payloadType, "payloadType");
    return work(concurrency, payload -> payload.as(payloadType), handler);
  }

  /** As the other {@code work}, with a function that reads each payload. */
  public <T> Worker work(int concurrency, Function<Json, T> readPayload, Worker.Handler<T> handler) {
    requireNonNull(readPayload, "readPayload");
    requireNonNull(handler, "handler");
    return Worker.start(transport, route, concurrency, run -> handler.handle(run.withPayload(readPayload)));
  }

  /** Requests one run, and does not wait for it. */
  public Status run() {
    return run(null);
  }

  public Status run(String id) {
    return Call.await(runAsync(id));
  }

  public CompletableFuture<Status> runAsync() {
    return runAsync(null);
  }

  public CompletableFuture<Status> runAsync(String id) {
    return command("run", Request.idOrRandom(id));
  }

  public Status pause() {
    return pause(null);
  }

  public Status pause(String id) {
    return Call.await(pauseAsync(id));
  }

  public CompletableFuture<Status> pauseAsync() {
    return pauseAsync(null);
  }

  public CompletableFuture<Status> pauseAsync(String id) {
    return command("pause", Request.idOrRandom(id));
  }

  public Status resume() {
    return resume(null);
  }

  public Status resume(String id) {
    return Call.await(resumeAsync(id));
  }

  public CompletableFuture<Status> resumeAsync() {
    return resumeAsync(null);
  }

  public CompletableFuture<Status> resumeAsync(String id) {
    return command("resume", Request.idOrRandom(id));
  }

  /** The stored runs, newest first. */
  public List<Run> runs() {
    return Call.await(runsAsync());
  }

  public CompletableFuture<List<Run>> runsAsync() {
    return transport.call(route.get("runs", new Query()), answer -> answer.list("runs", Run::from));
  }

  private CompletableFuture<Status> command(String action, String id) {
    return transport.call(route.post(action, id, new Body().with("id", id)), Status::from);
  }
}
