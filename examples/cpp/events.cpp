#include "tour.hpp"

namespace tour {

asio::awaitable<void> events(hotrow::Client client) {
  const hotrow::Pool products = client.pool("products").value();
  std::int64_t last_seen = 0;  // keep it where you keep what you make of the events

  const auto page = co_await products.events({.after = last_seen, .limit = 2, .wait = 30s});
  for (const hotrow::Event& event : page.value()) {
    std::cout << "event " << event.id << ": " << event.type << ' ' << event.subject << '\n';
    last_seen = event.id;
  }
}

}  // namespace tour
