#include <future>
#include <thread>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include "base/limits.hpp"
#include "hotrow/asio.hpp"
#include "hotrow/client.hpp"
#include "tests/cpp/support/code_of.hpp"
#include "tests/cpp/support/each_database.hpp"

namespace hotrow {
namespace {

class CounterApi : public support::EachDatabase {
 protected:
  CounterApi() {
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT)");
    db.execute("INSERT INTO post VALUES (1, 10), (2, NULL)");
    config.counters["views"] = {.table = "post",
                                .key = {"id"},
                                .column = "views",
                                .flush_every = std::chrono::hours(1),
                                .once_per = forever};
  }

  Counter open() const { return Client::open(config).value().counter("views").value(); }
  std::int64_t stored() const { return db.integer("SELECT SUM(views) FROM post"); }
};
HOTROW_ON_EACH_DATABASE(CounterApi);

boost::asio::awaitable<std::int64_t> like_twice_and_read(Counter views) {
  EXPECT_TRUE((co_await views.add(Add(1).by(5).user("kim"))).value().counted);
  EXPECT_FALSE((co_await views.add(Add(1).by(5).user("kim"))).value().counted);
  EXPECT_EQ((co_await views.flush()).value().rows, 1);
  (co_await views.add(1)).value();
  std::vector<Key> keys{1};
  co_return (co_await views.values(std::move(keys))).value().at(0).value;
}

TEST_P(CounterApi, WorksFromACoroutine) {
  boost::asio::io_context context;
  auto value = boost::asio::co_spawn(context, like_twice_and_read(open()), boost::asio::use_future);
  context.run();
  EXPECT_EQ(value.get(), 16);
}

TEST_P(CounterApi, WorksFromPlainThreads) {
  const Counter views = open();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i) EXPECT_TRUE(views.add(1 + i % 2).get());
    });
  }
  threads.clear();
  const auto counts = views.values({"02", 1}).get().value();
  EXPECT_EQ(counts.at(0).key, Key("02"));
  EXPECT_EQ(counts.at(0).value, 200);
  EXPECT_EQ(counts.at(1).value, 210);
  EXPECT_EQ(views.flush().get().value().rows, 2);
  EXPECT_EQ(stored(), 410);
}

TEST_P(CounterApi, EachAddOfABurstGetsItsOwnVerdict) {
  const Counter views = open();
  std::vector<Call<Added>> calls;
  for (int i = 0; i < 1000; ++i) {
    calls.push_back(views.add(2));
    calls.push_back(views.add(Add(1).id(std::to_string(i / 2))));
  }
  for (int i = 0; auto& call : calls) EXPECT_EQ(call.get().value().counted, i++ % 4 != 3);
  views.flush().get().value();
  EXPECT_EQ(stored(), 1510);
}

TEST_P(CounterApi, ClosingFinishesAddsAndFlushesThem) {
  const Client client = Client::open(config).value();
  const Counter views = client.counter("views").value();
  for (int i = 0; i < 10'000; ++i) std::ignore = views.add(1);
  client.close();
  EXPECT_EQ(stored(), 10'010);
  EXPECT_EQ(code_of(views.add(1).get()), Code::unavailable);
  EXPECT_EQ(code_of(views.values({1}).get()), Code::unavailable);
  EXPECT_EQ(code_of(views.flush().get()), Code::unavailable);
}

TEST_P(CounterApi, RefusalsAreValues) {
  const Client client = Client::open(config).value();
  const Counter views = client.counter("views").value();
  EXPECT_EQ(client.counter("likes").error().code, Code::not_found);
  EXPECT_EQ(views.add("one").get().error().code, Code::invalid_request);
  EXPECT_EQ(views.add(Add(1).id("")).get().error().code, Code::invalid_request);
  EXPECT_EQ(views.values({1, 3}).get().error().keys, std::vector<Key>{3});
  EXPECT_EQ(views.values(std::vector<Key>(limits::lines, 1)).get().value().size(), limits::lines);
  EXPECT_EQ(views.values(std::vector<Key>(limits::lines + 1, 1)).get().error().code, Code::too_large);
}

}  // namespace
}  // namespace hotrow
