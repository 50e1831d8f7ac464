package io.hotrow;

import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** The reservations of all pools. Each {@link Item} must name its pool, with {@link Item#in}. */
public final class Stock extends Reservations {
  private static final Route ROUTE = Route.fixed("stock");

  Stock(Transport transport) {
    super(transport, ROUTE, null);
  }

  @Override
  Route routeFor(List<Item> items) {
    return items.stream().map(Item::pool).filter(Objects::nonNull).min(Comparator.naturalOrder())
        .map(first -> ROUTE.routedBy("stock/" + first)).orElse(ROUTE);
  }
}
