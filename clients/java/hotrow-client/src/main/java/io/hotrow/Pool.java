package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.sql.Connection;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** A pool of the server's config, which sells the units that one table counts. */
public final class Pool extends Reservations {
  /** The answer to a restock. */
  public record Restocked(String id, List<Line> items, boolean replayed) {}

  Pool(Transport transport, String name) {
    super(transport, Route.named("stock", "{pool}", name), name);
  }

  public String name() {
    return pool;
  }

  /** Starts an order. The id makes the order idempotent. */
  public PoolOrder order(String id) {
    return new PoolOrder(this, id);
  }

  /** Claims the hold in the current transaction, which {@link Hotrow.Builder#transactions} supplies. */
  public void claim(String id) {
    claim(transport.currentConnection(), id);
  }

  /** As {@link Hotrow#claim(Connection, Reservation)}. Always claim an order over several pools through the same pool. */
  public void claim(Connection connection, String id) {
    transport.tables(connection).claim(List.of(pool), requireNonNull(id, "id"));
  }

  /** Adds units. */
  public Restocked restock(String id, Item... items) {
    return Call.await(restockAsync(id, items));
  }

  public CompletableFuture<Restocked> restockAsync(String id, Item... items) {
    return transport.call(route.post("restock", id, new Body().with("id", id).with("items", List.of(items))),
        answer -> new Restocked(answer.text("id"), Line.listFrom(answer, pool), answer.flag("replayed")));
  }

  /** Starts a stocktake or a write-off. */
  public Adjustment adjust(String id) {
    return new Adjustment(this, id);
  }

  /** The available units of one row, or null if the row is unlimited. */
  public BigDecimal level(Object key) {
    return levels(List.of(key)).get(key);
  }

  /** The available units under each key, or null for a row that is unlimited. */
  public <K> Map<K, BigDecimal> levels(Collection<K> keys) {
    return Call.await(levelsAsync(keys));
  }

  /** {@code data} is for a pool whose {@code available} reads it, and is otherwise null. */
  public <K> Map<K, BigDecimal> levels(Collection<K> keys, Missing missing, Object data) {
    return Call.await(levelsAsync(keys, missing, data));
  }

  public <K> CompletableFuture<Map<K, BigDecimal>> levelsAsync(Collection<K> keys) {
    return levelsAsync(keys, Missing.FAIL, null);
  }

  public <K> CompletableFuture<Map<K, BigDecimal>> levelsAsync(Collection<K> keys, Missing missing, Object data) {
    Query query = new Query().with("missing", missing.parameter()).with("data", data == null ? null : Json.of(data));
    return transport.readRows(route, "levels", query, keys, row -> row.decimal("available"));
  }

  /** Starts a list of one user's reservations. */
  public ReservationList reservationsOf(String user) {
    return new ReservationList(this).user(requireNonNull(user, "user"));
  }

  /** Starts a list of the open holds. */
  public ReservationList holds() {
    return new ReservationList(this).state(Reservation.State.HELD);
  }

  public EventLog events() {
    return new EventLog(transport, route, this);
  }

  @Override
  Route routeFor(List<Item> items) {
    return route;
  }
}
