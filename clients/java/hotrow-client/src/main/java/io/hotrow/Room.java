package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;

/** A waiting room of the server's config. It admits users in turn, and gives each a ticket for the pools that name it. */
public final class Room {
  /**
   * Where a user stands. An admitted user has only {@code ticket} and {@code expiresAt}, and a waiting user has only the rest.
   *
   * @param position counts from 1, and is 0 once admitted
   * @param pollAfter when to join again. A user who stops polling loses the place.
   */
  public record Place(boolean admitted, long position, Duration estimatedWait, Duration pollAfter, String ticket, Instant expiresAt) {
    static Place from(Json json) {
      return new Place("admitted".equals(json.text("state")), json.integer("position"), json.millis("wait_ms"), json.millis("poll_ms"),
          json.text("ticket"), json.time("expires_at"));
    }

    /** Leaves out the ticket, which must not be logged. */
    @Override
    public String toString() {
      return admitted ? "Place[admitted until " + expiresAt + "]" : "Place[position " + position + "]";
    }
  }

  /** How many users wait, and how many have been admitted and are still inside. */
  public record Status(long waiting, long inside) {}

  private final Transport transport;
  private final Route route;

  Room(Transport transport, String name) {
    this.transport = transport;
    this.route = Route.named("rooms", "{name}", name);
  }

  /** Takes a place, or gives the one that the user has. It does not wait for the user's turn. */
  public Place join(String user) {
    return Call.await(joinAsync(user));
  }

  public CompletableFuture<Place> joinAsync(String user) {
    return transport.call(post("join", user), Place::from);
  }

  /** Gives up the user's place, if there is one. A ticket stays valid until it expires. */
  public void leave(String user) {
    Call.await(leaveAsync(user));
  }

  public CompletableFuture<Void> leaveAsync(String user) {
    return transport.call(post("leave", user), answer -> null);
  }

  public Status status() {
    return Call.await(statusAsync());
  }

  public CompletableFuture<Status> statusAsync() {
    return transport.call(route.get("", new Query()), answer -> new Status(answer.integer("waiting"), answer.integer("inside")));
  }

  private Request post(String action, String user) {
    return route.post(action, null, new Body().with("user", requireNonNull(user, "user")));
  }
}
