package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A workflow of the server's config, which guards the changes of a status column. */
public final class Workflow {
  /** A row's state, and its transitions, oldest first. */
  public record History(String state, List<Transition> transitions) {}

  /** One change of state. {@code actor} may be null. */
  public record Transition(String action, String from, String to, String actor, Instant time) {
    static Transition from(Json json) {
      return new Transition(json.text("action"), json.text("from"), json.text("to"), json.text("actor"), json.time("time"));
    }
  }

  /** The answer to an action. {@code row} has the workflow's {@code include} columns, from before the transition. */
  public record Applied(Key key, String action, String from, String to, String actor, Instant time, Json data, Json row,
      boolean replayed) {
    static Applied from(Json json) {
      return new Applied(json.key("key"), json.text("action"), json.text("from"), json.text("to"), json.text("actor"),
          json.time("time"), json.get("data"), json.get("row"), json.flag("replayed"));
    }
  }

  private final Transport transport;
  private final Route route;

  Workflow(Transport transport, String name) {
    this.transport = transport;
    this.route = Route.named("workflows", "{name}", name);
  }

  /** Applies an action to a row, or throws {@link WrongStateException}. */
  public Applied apply(Object key, String action) {
    return action(key, action).apply();
  }

  public CompletableFuture<Applied> applyAsync(Object key, String action) {
    return action(key, action).applyAsync();
  }

  /** Starts an action that has options. */
  public Action action(Object key, String action) {
    return new Action(new Body().with("key", Key.of(key)).with("action", requireNonNull(action, "action")));
  }

  public History history(Object key) {
    return Call.await(historyAsync(key));
  }

  public CompletableFuture<History> historyAsync(Object key) {
    return transport.call(route.get("history", new Query().with("key", Key.of(key))),
        answer -> new History(answer.text("state"), answer.list("transitions", Transition::from)));
  }

  public EventLog events() {
    return new EventLog(transport, route, null);
  }

  /** An action on one row. {@link #apply} sends it. It is not thread-safe. */
  public final class Action {
    private final Body body;
    private String id;

    private Action(Body body) {
      this.body = body;
    }

    /** Makes the action idempotent beyond this call. Without it, each call has a random id. */
    public Action id(String actionId) {
      id = actionId;
      return this;
    }

    public Action actor(String name) {
      return with("actor", name);
    }

    /** Allows only this one of the action's {@code from} states. */
    public Action expect(String state) {
      return with("expect", state);
    }

    /** The reservation that the stock step changes. By default its id is the row's key. */
    public Action reservation(String reservationId) {
      return with("reservation", reservationId);
    }

    /** Skips the stock step, for a row that has no reservation. */
    public Action withoutReservation() {
      return with("reservation", Json.NULL);
    }

    public Action data(Object value) {
      return with("data", Json.of(value));
    }

    public Applied apply() {
      return Call.await(applyAsync());
    }

    public CompletableFuture<Applied> applyAsync() {
      String actionId = Request.idOrRandom(id);
      return transport.call(route.post("apply", actionId, body.with("id", actionId)), Applied::from);
    }

    private Action with(String field, Object value) {
      body.with(field, value);
      return this;
    }
  }
}
