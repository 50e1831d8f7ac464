package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The calls on existing reservations, which a {@link Pool} and {@link Stock} share. Each is idempotent. */
public abstract sealed class Reservations permits Pool, Stock {
  final Transport transport;
  final Route route;
  /** Null on the routes without a pool. */
  final String pool;

  Reservations(Transport transport, Route route, String pool) {
    this.transport = transport;
    this.route = route;
    this.pool = pool;
  }

  /** Reads a reservation, or throws {@link NotFoundException}. */
  public Reservation reservation(String id) {
    return Call.await(reservationAsync(id));
  }

  public CompletableFuture<Reservation> reservationAsync(String id) {
    return transport.call(route.get("reservation", new Query().with("id", requireNonNull(id, "id"))), this::read);
  }

  /** Turns a hold into a sale. */
  public Reservation confirm(String id) {
    return Call.await(confirmAsync(id));
  }

  public CompletableFuture<Reservation> confirmAsync(String id) {
    return post("confirm", id, null, new Body());
  }

  /** Makes a hold expire this long from now. */
  public Reservation extend(String id, Duration time) {
    return Call.await(extendAsync(id, time));
  }

  public CompletableFuture<Reservation> extendAsync(String id, Duration time) {
    return post("extend", id, null, new Body().with("hold_ms", Durations.millis(Durations.positive("time", time))));
  }

  /** Starts a change of quantities. {@code change} is the id of this change within the reservation. */
  public Amendment amend(String id, String change) {
    return new Amendment(this, id, change);
  }

  /** Gives up a hold, and never a sale. An id that hotrow does not know can no longer be reserved. */
  public Reservation cancel(String id) {
    return Call.await(cancelAsync(id));
  }

  public CompletableFuture<Reservation> cancelAsync(String id) {
    return post("release", id, null, new Body().with("expect", "held"));
  }

  /** Takes back all the units of a confirmed reservation. */
  public Reservation refund(String id) {
    return Call.await(refundAsync(id));
  }

  /** Takes back only these units of a confirmed reservation. {@code change} is the id of this refund. */
  public Reservation refund(String id, String change, Item... items) {
    return Call.await(refundAsync(id, change, items));
  }

  public CompletableFuture<Reservation> refundAsync(String id) {
    return post("release", id, null, new Body().with("expect", "confirmed"));
  }

  public CompletableFuture<Reservation> refundAsync(String id, String change, Item... items) {
    return post("release", id, List.of(items), new Body().with("change", change).with("expect", "confirmed"));
  }

  /** Returns all the units, whether they are held or confirmed. */
  public Reservation release(String id) {
    return Call.await(releaseAsync(id));
  }

  /** Returns only these units, whether they are held or confirmed. {@code change} is the id of this release. */
  public Reservation release(String id, String change, Item... items) {
    return Call.await(releaseAsync(id, change, items));
  }

  public CompletableFuture<Reservation> releaseAsync(String id) {
    return post("release", id, null, new Body());
  }

  public CompletableFuture<Reservation> releaseAsync(String id, String change, Item... items) {
    return post("release", id, List.of(items), new Body().with("change", change));
  }

  /** Sends a write that is answered with the reservation. {@code items} is null for a write without lines. */
  final CompletableFuture<Reservation> post(String action, String id, List<Item> items, Body body) {
    body.with("id", requireNonNull(id, "id")).with("items", items);
    return transport.call((items == null ? route : routeFor(items)).post(action, id, body), this::read);
  }

  final Reservation read(Json answer) {
    return new Reservation(this, answer);
  }

  abstract Route routeFor(List<Item> items);
}
