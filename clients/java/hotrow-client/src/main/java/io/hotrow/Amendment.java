package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A change to the quantities of a reservation. {@link #apply} sends it. It is not thread-safe. */
public final class Amendment {
  private final Reservations reservations;
  private final String id;
  private final List<Item> items = new ArrayList<>();
  private final Body body = new Body();

  Amendment(Reservations reservations, String id, String change) {
    this.reservations = reservations;
    this.id = id;
    body.with("change", requireNonNull(change, "change"));
  }

  /** Gives a line the item's quantity. Zero removes the line, and a new key adds one. */
  public Amendment set(Item item) {
    items.add(requireNonNull(item, "item"));
    return this;
  }

  /** Also makes the hold expire this long from now. */
  public Amendment extend(Duration time) {
    body.with("hold_ms", Durations.millis(Durations.positive("time", time)));
    return this;
  }

  /** Changes a confirmed reservation. Without this, only a hold is changed. */
  public Amendment expectConfirmed() {
    body.with("expect", "confirmed");
    return this;
  }

  /** The ticket of the reservation's user, which an increase in a pool with a waiting room needs. */
  public Amendment ticket(String text) {
    body.with("ticket", text);
    return this;
  }

  public Reservation apply() {
    return Call.await(applyAsync());
  }

  public CompletableFuture<Reservation> applyAsync() {
    return reservations.post("amend", id, items, body);
  }
}
