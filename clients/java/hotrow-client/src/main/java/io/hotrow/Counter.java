package io.hotrow;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** A counter of the server's config. Every add has an id, so no retry counts twice. */
public final class Counter {
  /** What an add did. In each case the count has it exactly once. */
  public enum Added {
    /** This call has counted. */
    COUNTED,
    /** An earlier call with the same id or user has counted. */
    DUPLICATE,
    /** An answer was lost, so either this call or an earlier one has counted. */
    COUNTED_OR_DUPLICATE
  }

  /** The rows that a flush wrote, and the counts that it deferred or dropped. */
  public record Flushed(long rows, long deferred, long dropped) {}

  private final Transport transport;
  private final Route route;

  Counter(Transport transport, String name) {
    this.transport = transport;
    this.route = Route.named("counters", "{name}", name);
  }

  public Added add(Object key) {
    return add(key, 1);
  }

  public Added add(Object key, long by) {
    return add(key, by, null, null);
  }

  /**
   * Adds, unless the id or the user has already counted.
   *
   * @param user who counts, for a counter with {@code once_per}, or null
   * @param id makes the add idempotent for ten minutes, and is random if null
   */
  public Added add(Object key, long by, String user, String id) {
    return Call.await(addAsync(key, by, user, id));
  }

  public CompletableFuture<Added> addAsync(Object key) {
    return addAsync(key, 1);
  }

  public CompletableFuture<Added> addAsync(Object key, long by) {
    return addAsync(key, by, null, null);
  }

  public CompletableFuture<Added> addAsync(Object key, long by, String user, String id) {
    String addId = Request.idOrRandom(id);
    Body body = new Body().with("key", Key.of(key)).with("by", by).with("user", user).with("id", addId);
    // With a random id and no user, the only add that this one can repeat is its own earlier attempt.
    boolean unique = id == null && user == null;
    return transport.call(Operation.of(route.post("add", addId, body)), reply -> {
      if (unique || reply.body().flag("counted")) {
        return Added.COUNTED;
      }
      return reply.repeated() ? Added.COUNTED_OR_DUPLICATE : Added.DUPLICATE;
    });
  }

  /** The stored count of one row, plus the adds that have not been flushed. */
  public long value(Object key) {
    return values(List.of(key)).get(key);
  }

  public <K> Map<K, Long> values(Collection<K> keys) {
    return values(keys, Missing.FAIL);
  }

  public <K> Map<K, Long> values(Collection<K> keys, Missing missing) {
    return Call.await(valuesAsync(keys, missing));
  }

  public <K> CompletableFuture<Map<K, Long>> valuesAsync(Collection<K> keys) {
    return valuesAsync(keys, Missing.FAIL);
  }

  public <K> CompletableFuture<Map<K, Long>> valuesAsync(Collection<K> keys, Missing missing) {
    return transport.readRows(route, "values", new Query().with("missing", missing.parameter()), keys, row -> row.integer("value"));
  }

  /** Whether the user has counted for each key. The counter needs {@code once_per}. */
  public <K> Map<K, Boolean> marks(String user, Collection<K> keys) {
    return Call.await(marksAsync(user, keys));
  }

  public <K> CompletableFuture<Map<K, Boolean>> marksAsync(String user, Collection<K> keys) {
    return transport.readRows(route, "marks", new Query().with("user", user), keys, row -> row.flag("marked"));
  }

  /** Returns once every earlier add is in SQL. */
  public Flushed flush() {
    return Call.await(flushAsync());
  }

  public CompletableFuture<Flushed> flushAsync() {
    return transport.call(route.post("flush", null, new Body()),
        answer -> new Flushed(answer.integer("rows"), answer.integer("deferred"), answer.integer("dropped")));
  }
}
