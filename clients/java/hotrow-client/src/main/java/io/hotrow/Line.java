package io.hotrow;

import java.util.List;

/** A line of an answer. {@code row} has the pool's {@code include} columns. It and {@code data} may be JSON's null. */
public record Line(String pool, Key key, long quantity, Json row, Json data) {
  /** {@code routePool} is the pool of the route, whose answers do not repeat it. */
  static List<Line> listFrom(Json parent, String routePool) {
    return parent.list("items", line -> new Line(routePool == null ? line.text("pool") : routePool, line.key("key"),
        line.integer("quantity"), line.get("row"), line.get("data")));
  }
}
