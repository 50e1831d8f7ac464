package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * What {@link Order} and {@link PoolOrder} share. An order takes all of its lines or none, and is not thread-safe.
 *
 * @param <O> the kind of order
 */
public abstract sealed class AbstractOrder<O extends AbstractOrder<O>> permits Order, PoolOrder {
  private final Reservations reservations;
  private final String id;
  private final List<Item> items = new ArrayList<>();
  private String user;
  private String ticket;
  private Json data;

  AbstractOrder(Reservations reservations, String id) {
    this.reservations = reservations;
    this.id = requireNonNull(id, "id");
  }

  public O user(String name) {
    user = name;
    return self();
  }

  /** The user's ticket, which a pool with a waiting room needs. */
  public O ticket(String text) {
    ticket = text;
    return self();
  }

  /** Stores any value that {@link Json#of} takes with the reservation. */
  public O data(Object value) {
    data = Json.of(value);
    return self();
  }

  public O take(Item item) {
    items.add(requireNonNull(item, "item"));
    return self();
  }

  /** Sets the units aside. They return by themselves after {@code time}, unless the hold is confirmed or claimed. */
  public Reservation hold(Duration time) {
    return Call.await(holdAsync(time));
  }

  public CompletableFuture<Reservation> holdAsync(Duration time) {
    return send(Durations.positive("time", time));
  }

  /** Sells the units at once. */
  public Reservation reserve() {
    return Call.await(reserveAsync());
  }

  public CompletableFuture<Reservation> reserveAsync() {
    return send(null);
  }

  abstract O self();

  private CompletableFuture<Reservation> send(Duration hold) {
    Body body = new Body().with("user", user).with("ticket", ticket).with("hold_ms", Durations.millis(hold)).with("data", data);
    return reservations.post("reserve", id, items, body);
  }
}
