#include "tour.hpp"

namespace tour {

asio::awaitable<void> counters(hotrow::Client client) {
  const hotrow::Counter views = client.counter("views").value();
  (co_await views.add(7)).value();
  const auto added = co_await views.add(hotrow::Add(7).by(2).id("click-9"));
  const std::vector<hotrow::Key> keys{7, 8};
  const auto counts = co_await views.values(keys);  // stored plus pending
  const auto flushed = co_await views.flush();

  std::cout << "click-9 " << (added.value().counted ? "counted" : "was a repeat") << '\n'
            << "product 7 has " << counts.value().front().value << " views\n"
            << "the flush dropped " << flushed.value().dropped << " rows\n";
}

}  // namespace tour
