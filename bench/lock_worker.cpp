#include "bench/lock_worker.hpp"

#include <csignal>
#include <ctime>
#include <future>
#include <sstream>
#include <thread>
#include <tuple>

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "bench/system.hpp"
#include "client/engine.hpp"

namespace hotrow::bench {
namespace {

constexpr std::chrono::seconds longest_silence{600};
constexpr std::int64_t semaphore_permits = 8;

void note_wait(std::string& waits, Clock::time_point asked) {
  waits += std::to_string((Clock::now() - asked) / std::chrono::microseconds(1)) + ' ';
}

Call<Lease> acquire(const Client& client, const std::string& what) {
  return client.lock(what, {.wait = forever, .permits = what == "semaphore" ? semaphore_permits : 1});
}

Call<std::string> contend_as_coroutine(const Client& client, const std::string& what, Deadline end,
                                       Duration hold) {
  std::string waits;
  const Result<Limit> limit = client.limit(what);
  const Key key("hot");
  for (auto asked = Clock::now(); asked < end; asked = Clock::now()) {
    if (limit) {
      (co_await limit->take(key)).value();
      note_wait(waits, asked);
      continue;
    }
    const Lease lease = (co_await acquire(client, what)).value();
    note_wait(waits, asked);
    if (hold > Duration::zero()) std::ignore = co_await client.engine().loop.sleep(hold);
    (co_await lease.release()).value();
  }
  co_return waits;
}

std::string contend_as_thread(const Client& client, const std::string& what, Deadline end, Duration hold) {
  std::string waits;
  const Result<Limit> limit = client.limit(what);
  for (auto asked = Clock::now(); asked < end; asked = Clock::now()) {
    if (limit) {
      limit->take("hot").get().value();
      note_wait(waits, asked);
      continue;
    }
    const Lease lease = acquire(client, what).get().value();
    note_wait(waits, asked);
    std::this_thread::sleep_for(hold);
    lease.release().get().value();
  }
  return waits;
}

std::string contend(const Client& client, const std::string& what, bool on_threads, int contenders,
                    Duration time, Duration hold) {
  const Deadline end = Clock::now() + time;
  std::vector<std::future<std::string>> threads;
  std::vector<Call<std::string>> coroutines;
  for (int i = 0; i < contenders; ++i) {
    if (on_threads) {
      threads.push_back(std::async(std::launch::async, contend_as_thread, client, what, end, hold));
    } else {
      coroutines.push_back(contend_as_coroutine(client, what, end, hold));
    }
  }
  std::string waits;
  for (auto& thread : threads) waits += thread.get();
  for (auto& coroutine : coroutines) waits += coroutine.get().value();
  return waits;
}

void keep_leases(const Client& client, const std::string& reports, int count, Duration time) {
  std::vector<Lease> leases;
  leases.reserve(count);
  for (int i = 0; i < count; ++i) leases.push_back(client.lock(std::to_string(i)).get().value());
  push(client, reports, "held");
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(time);
  push(client, reports, std::to_string(std::clock() - before));
  for (const Lease& lease : leases) lease.release().get().value();
  push(client, reports, "released");
}

[[noreturn]] void obey_orders(const RedisConfig& redis, const std::string& space) {
  Config config{.redis = redis};
  config.limits = {{"wide-limit", {.rate = 1'000'000'000}}, {"narrow-limit", {.rate = 1000}}};
  const Client client = Client::open(config).value();
  push(client, space + "reports", "ready");
  for (;;) {
    std::string kind;
    int count = 0;
    int ms = 0;
    int hold_ms = 0;
    std::string what;
    std::istringstream(pop(client, space + "orders")) >> kind >> count >> ms >> hold_ms >> what;
    if (kind == "keep") {
      keep_leases(client, space + "reports", count, Duration(ms));
    } else {
      push(client, space + "reports",
           contend(client, what, kind == "threads", count, Duration(ms), Duration(hold_ms)));
    }
  }
}

}  // namespace

LockWorker::LockWorker(const RedisConfig& redis, const std::string& space) : pid_(checked(fork(), "fork")) {
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    obey_orders(redis, space);
  } catch (const std::exception& error) {
    fmt::print(stderr, "A worker failed: {}\n", error.what());
    kill(getppid(), SIGTERM);
    _exit(1);
  }
}

LockWorker::~LockWorker() {
  kill(pid_, SIGTERM);
  waitpid(pid_, nullptr, 0);
}

redis::Reply run_command(const Client& client, const redis::Command& command) {
  return client.engine().redis->send(command, Clock::now() + 2 * longest_silence).get().value();
}

void push(const Client& client, const std::string& list, const std::string& text) {
  run_command(client, redis::Command("RPUSH").key(list).arg(text));
}

std::string pop(const Client& client, const std::string& list) {
  const auto popped = run_command(client, redis::Command("BLPOP").key(list).arg(longest_silence.count()));
  if (popped.is_nil()) throw std::runtime_error("nothing came on " + list);
  return popped[1].text;
}

}  // namespace hotrow::bench
