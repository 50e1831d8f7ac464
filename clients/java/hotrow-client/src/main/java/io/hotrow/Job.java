package io.hotrow;

import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A job of the server's config. A command's id makes it idempotent, and is random if none is given. */
public final class Job {
  /** {@code nextTick}, {@code nextRetry}, {@code running} and {@code lastRun} may each be null. */
  public record Status(String name, boolean paused, Instant nextTick, Instant nextRetry, Run running, Run lastRun) {
    static Status from(Json json) {
      return new Status(json.text("name"), json.flag("paused"), json.time("next_tick"), json.time("next_retry"),
          json.optional("running", Run::from), json.optional("last_run", Run::from));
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

  Job(Transport transport, String name) {
    this.transport = transport;
    this.route = Route.named("jobs", "{name}", name);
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
