// Past its bound a queue refuses at once, and what it has accepted still finishes.
#include <future>
#include <latch>
#include <thread>

#include <pthread.h>

#include "client/engine.hpp"
#include "hotrow/client.hpp"
#include "sql/database.hpp"
#include "tests/cpp/support/code_of.hpp"
#include "tests/cpp/support/each_database.hpp"

namespace hotrow {
namespace {

using namespace std::chrono_literals;

template <class Start>
auto start_many(std::size_t count, const Start& start) {
  std::vector<decltype(start())> calls;
  std::generate_n(std::back_inserter(calls), count, start);
  return calls;
}

// Keeps the threads that wait at it from their queues, until it opens or goes.
class Barrier {
 public:
  auto waiter() const {
    return [opened = opened_] { opened.wait(); };
  }
  void open() { opening_.set_value(); }

 private:
  std::promise<void> opening_;
  std::shared_future<void> opened_ = opening_.get_future();
};

// While it lives no thread can start, since none finds room for its stack.
class NoNewThreads {
 public:
  NoNewThreads() {
    pthread_getattr_default_np(&usual_);
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, std::size_t{1} << 60);
    pthread_setattr_default_np(&huge);
    EXPECT_THROW(std::jthread([] {}), std::system_error);
  }
  ~NoNewThreads() { pthread_setattr_default_np(&usual_); }

 private:
  pthread_attr_t usual_{};
};

class Bounds : public testing::Test {
 protected:
  static constexpr std::ptrdiff_t threads = 16;  // for the reads of one source

  template <class Work>
  static Call<void> run(const Client& client, const Work& work, sql::WorkKind kind = sql::WorkKind::read) {
    return client.engine().database->run(Clock::now() + 5min,
                                         [work](sql::Connection&) { return work(), done; }, {.kind = kind});
  }

  // Returns once `count` threads are kept busy until the barrier opens.
  static void occupy(const Client& client, std::ptrdiff_t count, const Barrier& until, sql::WorkKind kind) {
    const auto all_busy = std::make_shared<std::latch>(count);
    const auto work = [all_busy, wait = until.waiter()] { all_busy->count_down(), wait(); };
    start_many(count, [&] { return run(client, work, kind); });
    all_busy->wait();
  }

  void count_views() {
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT)");
    db.execute("INSERT INTO post VALUES (1, 0)");
    config.counters["views"] = {.table = "post", .key = {"id"}, .column = "views"};
  }

  support::ScratchDatabase db{sql::Engine::sqlite};
  Config config{.server = {.deadline = 5min}, .database = db.config(), .redis = support::scratch_redis()};
};

TEST_F(Bounds, OfQueriesThatWaitForAConnection) {
  std::atomic<std::ptrdiff_t> finished = 0;
  const Client client = Client::open(config).value();
  Barrier barrier;
  occupy(client, threads, barrier, sql::WorkKind::read);

  auto accepted = start_many(10'000, [&] { return run(client, [&] { ++finished; }); });
  auto refused = run(client, [] { ADD_FAILURE() << "a refused query has run"; });
  EXPECT_EQ(refused.get().error().code, Code::overloaded);
  EXPECT_TRUE(run(client, [] {}, sql::WorkKind::batch).get());
  EXPECT_TRUE(client.ready().get());
  EXPECT_EQ(finished, 0);
  barrier.open();
  for (auto& call : accepted) ASSERT_TRUE(call.get());
  EXPECT_EQ(finished, 10'000);
}

TEST_F(Bounds, BatchesPastTheirShareWaitAndLetReadsThrough) {
  const Client client = Client::open(config).value();
  Barrier barrier;
  occupy(client, 8, barrier, sql::WorkKind::batch);

  std::string order;
  auto batch = run(client, [&] { order += "batch "; }, sql::WorkKind::batch);
  ASSERT_TRUE(run(client, [&] { order += "read "; }).get());
  barrier.open();
  ASSERT_TRUE(batch.get());
  EXPECT_EQ(order, "read batch ");
}

TEST_F(Bounds, ARowWaitStartsAtOnceOrIsRefused) {
  const Client client = Client::open(config).value();
  const Barrier barrier;
  occupy(client, 4, barrier, sql::WorkKind::row_wait);
  EXPECT_EQ(code_of(run(client, [] {}, sql::WorkKind::row_wait).get()), Code::overloaded);
}

TEST_F(Bounds, ClosingFinishesTheQueriesThatWait) {
  std::atomic<std::ptrdiff_t> finished = 0;
  const Client client = Client::open(config).value();
  Barrier barrier;
  occupy(client, threads, barrier, sql::WorkKind::read);
  start_many(100, [&] { return run(client, [&] { ++finished; }); });

  auto closing = client.engine().database->close();
  ASSERT_TRUE(client.engine().loop.sleep(0ms).get());  // by now close() has begun
  EXPECT_EQ(code_of(run(client, [] {}).get()), Code::unavailable);
  barrier.open();
  ASSERT_TRUE(closing.get());
  EXPECT_EQ(finished, 100);
}

TEST_F(Bounds, AQueryThatIsLateAlreadyDoesNotRun) {
  const Client client = Client::open(config).value();
  for (int i = 0; i < 10; ++i) {
    auto late = client.engine().database->run(Clock::now(), [](sql::Connection&) { return done; });
    EXPECT_EQ(code_of(late.get()), Code::unavailable);
  }
}

TEST_F(Bounds, QueriesShareTheThreadsThatTheSystemAllows) {
  const Client client = Client::open(config).value();
  const auto nothing = [] {};
  {
    const NoNewThreads limit;
    EXPECT_EQ(code_of(run(client, nothing).get()), Code::unavailable);
  }
  Barrier barrier;
  occupy(client, 1, barrier, sql::WorkKind::read);
  const NoNewThreads limit;
  auto calls = start_many(threads, [&] { return run(client, nothing); });
  barrier.open();
  for (auto& call : calls) EXPECT_TRUE(call.get());
}

TEST_F(Bounds, OfACountersAdds) {
  count_views();
  const Client client = Client::open(config).value();
  const Counter views = client.counter("views").value();
  Barrier barrier;
  client.engine().loop.post(barrier.waiter());

  auto accepted = start_many(100'000, [&] { return views.add(1); });
  auto refused = views.add(1);
  barrier.open();
  EXPECT_EQ(refused.get().error().code, Code::overloaded);
  for (auto& call : accepted) ASSERT_TRUE(call.get());
  EXPECT_EQ(views.values({1}).get().value().at(0).value, 100'000);
}

TEST_F(Bounds, ALateAddTakesNoOtherWithIt) {
  count_views();
  config.server.deadline = 3s;
  const Client client = Client::open(config).value();
  const Counter views = client.counter("views").value();
  Barrier barrier;
  client.engine().loop.post(barrier.waiter());

  auto late = views.add(1);
  std::this_thread::sleep_for(config.server.deadline);
  auto fresh = views.add(1);
  barrier.open();
  EXPECT_EQ(code_of(late.get()), Code::unavailable);
  EXPECT_TRUE(fresh.get());
}

TEST_F(Bounds, OfCallsThatWaitForLocks) {
  const Client client = Client::open(config).value();
  const Lease held = client.lock("a", {.lease = 10min}).get().value();
  Barrier barrier;
  client.engine().loop.post(barrier.waiter());  // so that all arrive before Redis has answered any

  auto accepted = start_many(50'000, [&] { return client.lock("a"); });
  auto refused = client.lock("a");
  barrier.open();
  EXPECT_EQ(refused.get().error().code, Code::overloaded);
  for (auto& call : accepted) ASSERT_EQ(call.get().error().code, Code::busy);
}

}  // namespace
}  // namespace hotrow
