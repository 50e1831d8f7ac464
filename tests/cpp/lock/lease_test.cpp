#include <atomic>
#include <set>
#include <shared_mutex>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>
#include <gtest/gtest.h>

#include "client/engine.hpp"
#include "hotrow/hotrow.hpp"
#include "redis/client.hpp"
#include "tests/cpp/support/code_of.hpp"
#include "tests/cpp/support/scratch.hpp"
#include "tests/cpp/support/waiting.hpp"

namespace hotrow {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

// Two clients of a private Redis.
class Locks : public testing::Test {
 protected:
  redis::Reply command(const redis::Command& sent) const {
    return other.engine().redis->send(sent, Clock::now() + 20s).get().value();
  }
  std::string scripts_run() const {
    return std::string(command(redis::Command("INFO").arg("commandstats")).info("cmdstat_evalsha"));
  }
  std::size_t own_keys() const {
    const auto keys = command(redis::Command("KEYS").arg("*")).elements;
    return std::ranges::count_if(keys, [](const auto& key) { return !key.text.ends_with(":token"); });
  }
  // An embedded Redis is started again when it ends.
  void restart_redis() const {
    const auto run_id = [&] {
      const auto info = client.engine().redis->send(redis::Command("INFO"), Clock::now() + 1s).get();
      return info ? std::string(info->info("run_id")) : "";
    };
    std::string before;
    ASSERT_TRUE(comes_true([&] { return !(before = run_id()).empty(); }));
    std::ignore = other.engine().redis->send(redis::Command("SHUTDOWN"), Clock::now() + 20s).get();
    ASSERT_TRUE(comes_true([&] { return !std::set{before, std::string()}.contains(run_id()); }));
  }
  LockStatus status() const { return other.lock_status("a").get().value(); }
  bool has_waiters(std::int64_t count) const {
    return comes_true([&] { return status().waiters == count; });
  }

  support::ScratchDatabase place{sql::Engine::sqlite};
  Client other =
      Client::open({.redis = RedisConfig{"embedded"}, .file = place.folder() / "hotrow.toml"}).value();
  Client client =
      Client::open({.redis = RedisConfig{"unix://" + (place.folder() / "hotrow-redis/redis.sock").string()}})
          .value();
};

asio::awaitable<void> lock_and_give_up_on_another(Client client) {
  using namespace asio::experimental::awaitable_operators;
  auto lease = co_await client.lock("order:42", {.wait = 1s});
  EXPECT_TRUE(lease && lease->token() > 0 && !lease->lost().stop_requested());
  const auto second = co_await client.lock("order:42", {.mode = LockMode::shared, .wait = 20ms, .lease = 5s});
  EXPECT_EQ(code_of(second), Code::busy);

  asio::steady_timer timer(co_await asio::this_coro::executor, 50ms);
  auto waiting = client.lock("order:42", {.wait = forever})(asio::use_awaitable);
  const auto first_to_end = co_await (std::move(waiting) || timer.async_wait(asio::use_awaitable));
  EXPECT_EQ(first_to_end.index(), 1);
}

TEST_F(Locks, WorkFromACoroutineAndObeyAsiosCancellation) {
  asio::io_context context;
  auto ended = asio::co_spawn(context, lock_and_give_up_on_another(client), asio::use_future);
  context.run();
  ended.get();
  EXPECT_TRUE(comes_true([&] { return own_keys() == 0; }));
}

TEST_F(Locks, BusyCancelledAndClosedAreThreeResults) {
  const Lease held = other.lock("a").get().value();
  EXPECT_EQ(code_of(client.lock("a").get()), Code::busy);
  auto cancelled = client.lock("a", {.wait = forever});
  auto closed = client.lock("a", {.wait = forever});
  ASSERT_TRUE(has_waiters(2));
  cancelled.canceller()();
  EXPECT_EQ(code_of(cancelled.get()), Code::cancelled);
  client.close();
  EXPECT_EQ(code_of(closed.get()), Code::unavailable);
  EXPECT_EQ(code_of(client.lock("b").get()), Code::unavailable);
  EXPECT_EQ(status().waiters, 0);
}

TEST_F(Locks, ALeaseThatNobodyTakesIsReleased) {
  const Lease held = other.lock("a").get().value();
  detach(client.lock("a", {.wait = forever, .lease = 1h}));
  ASSERT_TRUE(has_waiters(1));
  held.release().get().value();
  EXPECT_TRUE(other.lock("a", {.wait = 20s}).get());
}

TEST_F(Locks, AcquiringCancellingAndReleasingInATightLoopLeavesNothing) {
  for (int round = 0; round < 300; ++round) {
    auto first = client.lock("a", {.wait = 20s, .watchdog = 300ms});
    auto second = client.lock("a", {.wait = 20s, .watchdog = 300ms});
    std::this_thread::sleep_for(std::chrono::microseconds(round * 3));
    (round % 2 == 0 ? first : second).canceller()();
    if (round % 3 == 0) std::ignore = first.get();
  }
  ASSERT_TRUE(client.lock("a", {.wait = 20s}).get().value().release().get());
  ASSERT_TRUE(comes_true([&] { return own_keys() == 0; }));
  std::this_thread::sleep_for(300ms);
  const std::string before = scripts_run();
  std::this_thread::sleep_for(600ms);
  EXPECT_EQ(scripts_run(), before);
}

TEST_F(Locks, ALeaseThatRedisHasLostIsReportedAndTheNextIsRenewed) {
  const Lease first = client.lock("a", {.watchdog = 1h}).get().value();
  command(redis::Command("FLUSHALL"));
  restart_redis();
  const Lease second = client.lock("a", {.watchdog = 1s}).get().value();
  EXPECT_GT(second.token(), first.token());
  EXPECT_EQ(code_of(first.renew().get()), Code::not_held);
  EXPECT_TRUE(first.lost().stop_requested());
  EXPECT_EQ(code_of(first.release().get()), Code::not_held);

  EXPECT_EQ(code_of(other.lock("a", {.wait = 3s}).get()), Code::busy);
  EXPECT_TRUE(second.release().get());
  EXPECT_FALSE(second.is_held() || second.lost().stop_requested());
}

TEST_F(Locks, AFixedLeaseEndsAndItsHolderKnowsFirst) {
  const Lease first = client.lock("a", {.lease = 500ms}).get().value();
  const std::stop_token lost = first.lost();
  const Lease second = other.lock("a", {.wait = 20s}).get().value();
  EXPECT_FALSE(first.is_held());
  EXPECT_TRUE(lost.stop_requested());
  EXPECT_EQ(code_of(first.release().get()), Code::not_held);
  EXPECT_TRUE(second.renew().get());
}

TEST_F(Locks, ALockThatWasHandedOverGetsItsWholeLease) {
  for (const LockOptions options : {LockOptions{.wait = 20s, .lease = 1h}, {.wait = 20s, .watchdog = 1h}}) {
    const Lease held = other.lock("a").get().value();
    auto waiting = client.lock("a", options);
    ASSERT_TRUE(has_waiters(1));
    held.release().get().value();
    const Lease lease = waiting.get().value();
    EXPECT_TRUE(comes_true([&] { return status().expires_in > 59min; }));
    EXPECT_TRUE(lease.release().get());
  }
}

TEST_F(Locks, ALongLineKeepsItsPlacesWhileItDrains) {
  std::optional<Lease> held = other.lock("a").get().value();
  constexpr int length = 1000;
  std::atomic<int> served = 0;
  for (int i = 0; i < length; ++i) {
    client.lock("a", {.wait = forever}).then([&](const Result<Lease>& lease) {
      std::this_thread::sleep_for(
          2ms);  // so that the whole queue takes longer than a client counts as present
      served += lease.has_value();
    });
  }
  EXPECT_TRUE(has_waiters(length));
  auto last = other.lock("a", {.wait = forever});
  EXPECT_TRUE(has_waiters(length + 1));
  held.reset();
  const Lease lease = last.get().value();
  EXPECT_EQ(served, length);
  client.close();
}

TEST_F(Locks, ClosingTellsHoldersAndDoesNotFreeTheirLocks) {
  const Lease lease = client.lock("a").get().value();
  client.close();
  EXPECT_TRUE(lease.lost().stop_requested());
  EXPECT_EQ(status().holders, 1);
}

TEST_F(Locks, BadOptionsAreRefused) {
  for (const LockOptions options :
       {LockOptions{.lease = 0s}, {.lease = forever}, {.wait = -1s}, {.watchdog = -1s}})
    EXPECT_EQ(code_of(client.lock("a", options).get()), Code::invalid_request);
  EXPECT_EQ(code_of(Client::open({}).value().lock("a").get()), Code::invalid_config);
  EXPECT_EQ(code_of(client.with_lock("a", {}, [](Transaction&) {}).get()), Code::invalid_config);
}

TEST_F(Locks, AMutexKeepsWritersAndReadersApart) {
  std::atomic<int> value = 0;
  std::atomic<int> torn_reads = 0;
  const auto work = [&](Mutex mutex) {
    for (int round = 0; round < 50; ++round) {
      std::unique_lock writing(mutex);
      const int seen = value;
      std::this_thread::sleep_for(100us);
      value = seen + 1;
      writing.unlock();
      const std::shared_lock reading(mutex);
      const int first = value;
      std::this_thread::sleep_for(100us);
      torn_reads += value != first;
    }
  };
  std::vector<std::jthread> threads;
  for (const Client* owner : {&client, &client, &client, &other, &other, &other})
    threads.emplace_back(work, owner->mutex("a"));
  threads.clear();
  EXPECT_EQ(value, 300);
  EXPECT_EQ(torn_reads, 0);
}

TEST_F(Locks, AMutexIsReentrantForItsThreadAlone) {
  Mutex mutex = client.mutex("a");
  const auto another_thread_gets_it = [&] {
    return std::async(std::launch::async, [&] { return std::unique_lock(mutex, 10ms).owns_lock(); }).get();
  };
  std::unique_lock outer(mutex);
  const std::int64_t token = mutex.token();
  {
    Mutex same = client.mutex("a");
    const std::unique_lock inner(same, std::try_to_lock);
    const std::shared_lock reading(mutex, std::chrono::steady_clock::now());
    EXPECT_TRUE(inner && reading && same.token() == token);
  }
  EXPECT_FALSE(another_thread_gets_it());
  outer.unlock();
  EXPECT_TRUE(another_thread_gets_it());
  EXPECT_THROW(mutex.unlock(), Exception);

  const std::shared_lock reading(mutex);
  EXPECT_THROW(mutex.lock(), Exception);
}

}  // namespace
}  // namespace hotrow
