#include <thread>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include "hotrow/hotrow.hpp"
#include "tests/cpp/support/code_of.hpp"
#include "tests/cpp/support/products.hpp"

namespace hotrow {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

class StockApi : public support::WithProducts {
 protected:
  Client open() {
    stock_up(100);
    return Client::open(config).value();
  }

  std::int64_t left() const { return db.integer("SELECT stock FROM product"); }
};
HOTROW_ON_EACH_DATABASE(StockApi);

asio::awaitable<Reservation> check_out(Pool products) {
  const std::string id = "an order whose id is too long to be stored in place";
  const auto held = co_await products.reserve(Order(id).item(7, 2).user("u5").hold(10min).data("[1.10, 2]"));
  EXPECT_EQ(held.value().state, Reservation::State::held);
  const auto refused = co_await products.reserve(Order("greedy").item("7", 99));
  EXPECT_EQ(refused.error().items.at(0).available, 98);
  co_return (co_await products.confirm(id)).value();
}

TEST_P(StockApi, WorksFromACoroutine) {
  asio::io_context context;
  auto future = asio::co_spawn(context, check_out(open().pool("products").value()), asio::use_future);
  context.run();
  const Reservation confirmed = future.get();
  EXPECT_EQ(confirmed.state, Reservation::State::confirmed);
  EXPECT_EQ(confirmed.data, "[1.10,2]");
  EXPECT_EQ(left(), 98);
}

TEST_P(StockApi, CarriesACheckoutOverTwoPools) {
  db.execute("CREATE TABLE coupon (code VARCHAR(9) PRIMARY KEY, units INT)");
  db.execute("INSERT INTO coupon VALUES ('WELCOME', 1)");
  config.stock["coupons"] = {{.table = "coupon", .key = {"code"}}, "units"};
  const Client client = open();
  const Stock stock = client.stock().value();
  const Pool products = client.pool("products").value();
  const auto order = [](const char* id) {
    return Order(id).user("u5").take("products", 7, 2).take("coupons", "WELCOME").hold(10min);
  };

  EXPECT_EQ(stock.reserve(order("a")).get().value().items.at(1).pool, "coupons");
  EXPECT_EQ(stock.reserve(order("b")).get().error().items.at(0).pool, "coupons");
  EXPECT_EQ(products.reserve(order("b")).get().error().code, Code::invalid_request);
  EXPECT_EQ(stock.amend(Change("a", "more").item("products", 7, 5)).get().value().items.at(0).quantity, 5);
  const Adjusted counted = products.adjust(Adjustment("count").count(7, 40).actor("kim")).get().value();
  EXPECT_EQ(counted.items.at(0).before, Units(100));
  EXPECT_EQ(left(), 35);

  EXPECT_TRUE(products.confirm("a").get().value().confirmed_at);
  EXPECT_EQ(
      products.release(Change("a", "refund").item(7, 2)).get().value().changes.at(1).items.at(0).quantity,
      -2);
  EXPECT_EQ(left(), 37);
  const ReservationPage page = client.pool("coupons")->reservations({.user = "u5"}).get().value();
  EXPECT_EQ(page.reservations.at(0).state, Reservation::State::confirmed);
  EXPECT_FALSE(page.cursor);
}

TEST_P(StockApi, ThreadsThatBlockGetExactlyTheStock) {
  const Pool products = open().pool("products").value();
  std::atomic<int> taken = 0;
  {
    std::vector<std::jthread> buyers;
    buyers.reserve(8);
    for (int buyer = 0; buyer < 8; ++buyer) {
      buyers.emplace_back([&, buyer] {
        for (int n = 0; n < 20; ++n)
          taken += products.reserve(Order(std::to_string(buyer * 100 + n)).item(7)).get().has_value();
      });
    }
  }
  EXPECT_EQ(taken, 100);
  EXPECT_EQ(products.restock(Delivery("more").item(7, 5)).get().value().items.at(0).quantity, 5);
  EXPECT_EQ(products.levels({7}).get().value().at(0).available, 5);
}

TEST_P(StockApi, ClosingFinishesWhatIsInFlightAndRefusesTheRest) {
  const Client client = open();
  const Pool products = client.pool("products").value();
  std::vector<Call<Reservation>> calls;
  calls.reserve(60);
  for (int n = 0; n < 60; ++n) calls.push_back(products.reserve(Order(std::to_string(n)).item(7)));
  client.close();
  EXPECT_EQ(left(), 40);
  for (auto& call : calls) EXPECT_TRUE(call.get().has_value());
  EXPECT_EQ(code_of(products.reserve(Order("late").item(7)).get()), Code::unavailable);
  EXPECT_EQ(code_of(products.levels({7}).get()), Code::unavailable);
}

TEST_P(StockApi, RefusesWhatJsonCouldNotHaveCarried) {
  const Client client = open();
  EXPECT_EQ(client.pool("product").error().code, Code::not_found);
  const Pool products = client.pool("products").value();
  for (const Order& order :
       {Order("\xff").item(7), Order(std::string("a\0b", 3)).item(7), Order("a").item(7).data("{"),
        Order("a").item(7).hold(Duration::max()), Order("a").item(7, INT64_MAX).item(7)}) {
    EXPECT_EQ(products.reserve(order).get().error().code, Code::invalid_request);
  }
  EXPECT_EQ(left(), 100);
}

}  // namespace
}  // namespace hotrow
