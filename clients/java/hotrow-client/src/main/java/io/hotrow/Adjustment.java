package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A stocktake or a write-off. {@link #apply} sends it. It is not thread-safe. */
public final class Adjustment {
  /** The answer. {@code actor} may be null. */
  public record Result(String id, List<Row> items, String actor, boolean replayed) {}

  /** {@code before} and {@code after} include the held units, and are null if the row is unlimited. */
  public record Row(Key key, BigDecimal before, BigDecimal after, BigDecimal held) {
    static Row from(Json json) {
      return new Row(json.key("key"), json.decimal("before"), json.decimal("after"), json.decimal("held"));
    }
  }

  private final Pool pool;
  private final String id;
  private final List<Body> items = new ArrayList<>();
  private String actor;

  Adjustment(Pool pool, String id) {
    this.pool = pool;
    this.id = requireNonNull(id, "id");
  }

  /** Enters the units that a stocktake found, including those on hold. */
  public Adjustment count(Object key, long units) {
    items.add(new Body().with("key", Key.of(key)).with("count", units));
    return this;
  }

  /** Adds units, or removes them if the number is negative. */
  public Adjustment by(Object key, long units) {
    items.add(new Body().with("key", Key.of(key)).with("by", units));
    return this;
  }

  public Adjustment actor(String name) {
    actor = name;
    return this;
  }

  public Result apply() {
    return Call.await(applyAsync());
  }

  public CompletableFuture<Result> applyAsync() {
    Body body = new Body().with("id", id).with("items", items).with("actor", actor);
    return pool.transport.call(pool.route.post("adjust", id, body),
        answer -> new Result(answer.text("id"), answer.list("items", Row::from), answer.text("actor"), answer.flag("replayed")));
  }
}
