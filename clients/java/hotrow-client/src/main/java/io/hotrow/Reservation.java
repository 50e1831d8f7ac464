package io.hotrow;

import com.fasterxml.jackson.annotation.JsonValue;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** A reservation as one answer showed it. It is immutable: each call on it returns the reservation as it then stands. */
public final class Reservation {
  /** The states of a reservation. */
  public enum State {
    HELD, CONFIRMED, RELEASED, EXPIRED, REFUSED,
    /** A state that was added to the server after this client was built. */
    UNKNOWN;

    static State from(String text) {
      for (State state : values()) {
        if (state.name().equalsIgnoreCase(text)) {
          return state;
        }
      }
      return UNKNOWN;
    }

    /** The state's name in the HTTP API. */
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** An amendment or a partial release. Each quantity is what the line gained, and is negative if units came back. */
  public record Change(String change, Instant time, List<Line> items) {}

  private final Reservations source;
  private final Json json;

  Reservation(Reservations source, Json json) {
    this.source = source;
    this.json = json;
  }

  public String id() {
    return json.text("id");
  }

  public State state() {
    return State.from(json.text("state"));
  }

  /** The current lines. A reservation that came from a {@link Pool} shows only that pool's lines. */
  public List<Line> items() {
    return Line.listFrom(json, source.pool);
  }

  /** Null if the order had no user. */
  public String user() {
    return json.text("user");
  }

  public Json data() {
    return json.get("data");
  }

  /** Null unless this is a hold that is open or has expired. */
  public Instant expiresAt() {
    return json.time("expires_at");
  }

  public Instant createdAt() {
    return json.time("created_at");
  }

  /** Null if the reservation has never been confirmed. */
  public Instant confirmedAt() {
    return json.time("confirmed_at");
  }

  /** Null if the reservation has not been released. */
  public Instant releasedAt() {
    return json.time("released_at");
  }

  /** Oldest first. */
  public List<Change> changes() {
    return json.list("changes", change -> new Change(change.text("change"), change.time("time"), Line.listFrom(change, source.pool)));
  }

  /** Whether an earlier request did the work. That may have been an attempt of the same call, whose answer was lost. */
  public boolean replayed() {
    return json.flag("replayed");
  }

  /** The server's answer. Jackson writes a reservation as this. */
  @JsonValue
  public Json json() {
    return json;
  }

  /** See {@link Reservations#confirm}. */
  public Reservation confirm() {
    return source.confirm(id());
  }

  public CompletableFuture<Reservation> confirmAsync() {
    return source.confirmAsync(id());
  }

  /** See {@link Reservations#extend}. */
  public Reservation extend(Duration time) {
    return source.extend(id(), time);
  }

  public CompletableFuture<Reservation> extendAsync(Duration time) {
    return source.extendAsync(id(), time);
  }

  /** See {@link Reservations#amend}. */
  public Amendment amend(String change) {
    return source.amend(id(), change);
  }

  /** Gives up a hold, and never a sale. */
  public Reservation cancel() {
    return source.cancel(id());
  }

  public CompletableFuture<Reservation> cancelAsync() {
    return source.cancelAsync(id());
  }

  /** Takes back all that was confirmed. */
  public Reservation refund() {
    return source.refund(id());
  }

  /** Takes back only these units. {@code change} is the id of this refund. */
  public Reservation refund(String change, Item... items) {
    return source.refund(id(), change, items);
  }

  public CompletableFuture<Reservation> refundAsync() {
    return source.refundAsync(id());
  }

  public CompletableFuture<Reservation> refundAsync(String change, Item... items) {
    return source.refundAsync(id(), change, items);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Reservation that && json.equals(that.json) && Objects.equals(source.pool, that.source.pool);
  }

  @Override
  public int hashCode() {
    return json.hashCode();
  }

  @Override
  public String toString() {
    return "Reservation" + json;
  }

  /** The pools in which the reservation is known to have a part, sorted. A pool keeps its part when it loses its last line. */
  List<String> pools() {
    if (source.pool != null) {
      return List.of(source.pool);
    }
    Stream<Line> changed = changes().stream().flatMap(change -> change.items().stream());
    return Stream.concat(items().stream(), changed).map(Line::pool).distinct().sorted().toList();
  }
}
