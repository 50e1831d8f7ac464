#include "tour.hpp"

namespace tour {
namespace {

asio::awaitable<void> hold_and_confirm(hotrow::Pool products) {
  const auto held = co_await products.reserve(hotrow::Order("order-81").item(7, 2).user("u5").hold(10min));
  std::cout << "order-81 is " << to_string(held.value().state) << '\n';
  // The buyer pays.
  const auto paid = co_await products.confirm("order-81");
  std::cout << "order-81 is " << to_string(paid.value().state) << '\n';
}

asio::awaitable<void> ask_for_too_many(hotrow::Pool products) {
  const auto taken = co_await products.reserve(hotrow::Order("order-82").item(7, 500).item(8));
  if (!taken && taken.error().code == hotrow::Code::sold_out) {
    for (const hotrow::Shortage& line : taken.error().items) {
      std::cout << "wanted " << line.requested << ", but " << to_string(line.available) << " are left\n";
    }
  }
}

// A call is under way as soon as it is made, so these share a few transactions.
asio::awaitable<void> sell_out(hotrow::Pool products) {
  std::vector<hotrow::Call<hotrow::Reservation>> calls;
  calls.reserve(1000);
  for (int buyer = 0; buyer < 1000; ++buyer) {
    calls.push_back(products.reserve(hotrow::Order("rush-" + std::to_string(buyer)).item(7)));
  }
  int winners = 0;
  for (auto& call : calls) {
    const auto taken = co_await std::move(call);
    if (taken) ++winners;
  }
  std::cout << winners << " of 1000 buyers won\n";
}

}  // namespace

asio::awaitable<void> stock(hotrow::Client client) {
  const hotrow::Pool products = client.pool("products").value();
  co_await hold_and_confirm(products);
  co_await ask_for_too_many(products);
  co_await sell_out(products);
}

}  // namespace tour
