#include "hotrow/client.hpp"
#include "tests/cpp/support/code_of.hpp"
#include "tests/cpp/support/products.hpp"

namespace hotrow {
namespace {

using namespace std::chrono_literals;

class EventApi : public support::WithProducts {
 protected:
  void SetUp() override { stock_up(10000); }

  Pool open() const { return Client::open(config).value().pool("products").value(); }
};
HOTROW_ON_EACH_DATABASE(EventApi);

TEST_P(EventApi, WakesForAnotherInstancesCommit) {
  const Pool reading = open();
  auto waiting = reading.events({.wait = 1min});
  open().reserve(Order("a").item(7).data("1.10")).get().value();
  const Event event = waiting.get().value().at(0);
  EXPECT_EQ(event.id, 1);
  EXPECT_EQ(event.type, "reservation.confirmed");
  EXPECT_EQ(event.subject, "a");
  EXPECT_NE(event.data.find(R"("data":1.10)"), std::string::npos);
}

TEST_P(EventApi, PagesThroughTheMiddleOfBatches) {
  const Pool pool = open();
  std::vector<Call<Reservation>> calls;
  for (int id = 1; id <= 1500; ++id) calls.push_back(pool.reserve(Order(std::to_string(id)).item(7)));
  for (auto& call : calls) call.get().value();
  for (std::int64_t after = 0; after < 1500;) {
    const Events page = pool.events({.after = after, .limit = 300}).get().value();
    ASSERT_EQ(page.size(), 300U);
    for (const Event& event : page) ASSERT_EQ(event.id, ++after);
  }
}

TEST_P(EventApi, ACursorPastTheLastEventIsGone) {
  const Pool pool = open();
  pool.reserve(Order("a").item(7)).get().value();
  EXPECT_TRUE(pool.events({.after = 1}).get().value().empty());
  EXPECT_EQ(code_of(pool.events({.after = 2, .wait = 1s}).get()), Code::gone);
}

TEST_P(EventApi, AWaitEndsWhenCancelledOrClosed) {
  const Client client = Client::open(config).value();
  auto cancelled = client.pool("products")->events({.wait = 1h});
  auto closed = client.pool("products")->events({.wait = 1h});
  cancelled.canceller()();
  EXPECT_EQ(cancelled.get().error().code, Code::cancelled);
  client.close();
  EXPECT_TRUE(closed.get().value().empty());
  EXPECT_EQ(code_of(client.pool("products")->events({.wait = 1h}).get()), Code::unavailable);
}

TEST_P(EventApi, ReadersPastTheBoundAreOverloadedAndTheRestGetTheirEvent) {
  config.server.deadline = 5min;
  const Pool pool = open();
  std::vector<Call<Events>> readers;
  std::generate_n(std::back_inserter(readers), 5000, [&] { return pool.events({.wait = 5min}); });
  EXPECT_EQ(pool.events({}).get().error().code, Code::overloaded);
  pool.reserve(Order("a").item(7)).get().value();
  for (auto& reader : readers) ASSERT_EQ(reader.get().value().size(), 1U);
}

}  // namespace
}  // namespace hotrow
