#include "tour.hpp"

namespace tour {

asio::awaitable<void> workflows(hotrow::Client client) {
  const hotrow::Pool products = client.pool("products").value();
  (co_await products.reserve(hotrow::Order("order-90").item(8))).value();

  const hotrow::Workflow orders = client.workflow("orders").value();
  const auto first = co_await orders.apply(hotrow::Transition("order-90", "cancel").actor("customer"));
  const auto second = co_await orders.apply(hotrow::Transition("order-90", "cancel").actor("store"));
  std::cout << "order-90 went from " << first.value().from << " to " << first.value().to << '\n';
  if (!second && second.error().last) {
    std::cout << "the store is told who did it: " << second.error().last->actor.value_or("nobody") << '\n';
  }
}

}  // namespace tour
