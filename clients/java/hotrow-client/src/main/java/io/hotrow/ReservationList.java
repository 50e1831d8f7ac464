package io.hotrow;

import java.time.Instant;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** A pool's reservations, latest change first. Iterating reads page after page. It is not thread-safe. */
public final class ReservationList implements Iterable<Reservation> {
  /** {@code cursor} leads to the next page, and is null at the end. A short or empty page may still have one. */
  public record Page(List<Reservation> reservations, String cursor) {}

  private final Pool pool;
  private final Map<String, Object> filter = new LinkedHashMap<>();

  ReservationList(Pool pool) {
    this.pool = pool;
  }

  public ReservationList user(String user) {
    return with("user", user);
  }

  public ReservationList state(Reservation.State state) {
    return with("state", state);
  }

  /** Only holds that have a line of this row. */
  public ReservationList key(Object key) {
    return with("key", Key.of(key));
  }

  /** Only those that were last changed at this time or later. */
  public ReservationList since(Instant time) {
    return with("since", time);
  }

  /** Only those that were last changed before this time. */
  public ReservationList until(Instant time) {
    return with("until", time);
  }

  public ReservationList pageSize(int limit) {
    return with("limit", limit);
  }

  /** Reads one page. The cursor of the first page is null. */
  public Page page(String cursor) {
    return Call.await(pageAsync(cursor));
  }

  public CompletableFuture<Page> pageAsync(String cursor) {
    Query query = new Query().with("cursor", cursor);
    filter.forEach(query::with);
    return pool.transport.call(pool.route.get("reservations", query),
        answer -> new Page(answer.list("reservations", pool::read), answer.text("cursor")));
  }

  @Override
  public Iterator<Reservation> iterator() {
    return new PageIterator<>(() -> page(null), last -> last.cursor == null ? null : page(last.cursor), Page::reservations);
  }

  public Stream<Reservation> stream() {
    return StreamSupport.stream(spliterator(), false);
  }

  private ReservationList with(String parameter, Object value) {
    filter.put(parameter, value);
    return this;
  }
}
