#include <future>
#include <random>
#include <set>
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
  EXPECT_EQ((co_await views.flush()).value().rows, 0);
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

TEST_P(CounterApi, ABurstOfLikesAndUnlikesKeepsARecord) {
  constexpr int users = 600;  // more than one DELETE takes
  db.execute("CREATE TABLE liked (post_id BIGINT, user_id BIGINT, PRIMARY KEY (post_id, user_id))");
  config.counters["views"].record = {.table = "liked", .values = {{"post_id", ":key"}, {"user_id", ":user"}}};
  const Counter views = open();
  const auto count_each = [&](std::int64_t by, int first, int end) {
    std::vector<Call<Added>> calls;
    for (int user = first; user < end; ++user) {
      for (const char* zeros : {"", "0"})
        calls.push_back(views.add(Add(1).by(by).user(zeros + std::to_string(user))));
    }
    int counted = 0;
    for (Call<Added>& call : calls) counted += std::move(call).get().value().counted ? 1 : 0;
    return counted;
  };
  EXPECT_EQ(count_each(1, 0, users), users);
  EXPECT_EQ(count_each(-1, 1, users), users - 1);
  EXPECT_EQ(db.integer("SELECT COUNT(*) FROM liked"), 1);

  const auto marks = views.marks("0", {2, "01"}).get().value();
  EXPECT_FALSE(marks.at(0).marked);
  EXPECT_TRUE(marks.at(1).marked);
  EXPECT_EQ(marks.at(1).key, Key("01"));
  const auto counts = views.values({9, 1}, {.skips_missing = true}).get().value();
  ASSERT_EQ(counts.size(), 1);
  EXPECT_EQ(counts[0].value, 11);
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

// Some sums are too large for Lua's numbers, and one key has more adds than a batch takes.
TEST_P(CounterApi, BurstsFromSeveralThreadsOverManyKeysCountExactly) {
  constexpr std::int64_t keys = 600;
  constexpr std::int64_t large = (std::int64_t{1} << 53) + 1;
  config.counters["views"].create.emplace();
  const Counter views = open();
  views.add(3, large).get().value();
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      std::vector<Call<Added>> calls;
      for (std::int64_t i = 0; i < 10 * keys; ++i) {
        calls.push_back(views.add(1 + i % keys, i < keys ? -1 : 3));
        calls.push_back(views.add(1));
      }
      for (Call<Added>& call : calls) EXPECT_TRUE(call.get().value().counted);
    });
  }
  threads.clear();
  views.flush().get().value();
  constexpr std::int64_t each = std::int64_t{3} * (9 * 3 - 1);
  EXPECT_EQ(db.integer("SELECT views FROM post WHERE id = 1"), 10 + each + 30 * keys);
  EXPECT_EQ(db.integer("SELECT views FROM post WHERE id = 3"), large + each);
  EXPECT_EQ(db.integer("SELECT COUNT(*) FROM post WHERE views = " + std::to_string(each)), keys - 2);
}

// Some are sent again, and a third are for a key with no row.
std::vector<Add> random_likes(std::uint32_t seed) {
  std::mt19937 dice(seed);
  std::vector<Add> likes;
  while (likes.size() < 150) {
    if (!likes.empty() && dice() % 6 == 0) {
      likes.push_back(likes[dice() % likes.size()]);
      continue;
    }
    Add like(dice() % 3 == 0 ? 2 : 1);
    like.user(std::to_string(dice() % 5)).by(dice() % 2 == 0 ? 1 : -2);
    if (dice() % 2 == 0) like.id(std::to_string(likes.size()));
    likes.push_back(like);
  }
  return likes;
}

std::string outcome_of(Call<Added>& call) {
  const Result<Added> added = call.get();
  if (!added) return std::string(to_string(added.error().code));
  return added->counted ? "counted" : "repeat";
}

TEST_P(CounterApi, LikesInABatchGetTheAnswersAndLeaveTheRowsThatTheyWouldOneByOne) {
  for (const std::string name : {"together", "alone"}) {
    db.execute("CREATE TABLE " + name + " (id BIGINT PRIMARY KEY, likes INT CHECK (likes <= 2))");
    db.execute("INSERT INTO " + name + " VALUES (1, 1)");
    config.counters[name] = {
        .table = name, .key = {"id"}, .column = "likes", .once_per = forever, .floor = 0};
  }
  const Client client = Client::open(config).value();
  const Counter together = client.counter("together").value();
  const Counter alone = client.counter("alone").value();
  const std::vector<Add> likes = random_likes(7);
  std::vector<Call<Added>> calls;
  calls.reserve(likes.size());
  for (const Add& like : likes) calls.push_back(together.add(like));
  std::set<std::string> seen;
  for (std::size_t i = 0; i < likes.size(); ++i) {
    Call<Added> call = alone.add(likes[i]);
    EXPECT_EQ(outcome_of(calls[i]), *seen.insert(outcome_of(call)).first) << "like " << i;
  }
  EXPECT_EQ(seen, (std::set<std::string>{"counted", "repeat", "rejected", "unknown_key"}));
  EXPECT_EQ(db.integer("SELECT likes FROM together"), db.integer("SELECT likes FROM alone"));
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
