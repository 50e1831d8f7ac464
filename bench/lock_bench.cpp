// Locks, semaphores and rate limits beside real Redisson on the same Redis. Each side has two worker
// processes, of which one side's idle.
#include <algorithm>
#include <iterator>
#include <sstream>

#include <fmt/core.h>

#include "bench/comparison.hpp"
#include "bench/load.hpp"
#include "bench/lock_worker.hpp"
#include "bench/report.hpp"
#include "bench/system.hpp"
#include "client/engine.hpp"
#include "tests/cpp/support/scratch.hpp"

namespace hotrow::bench {
namespace {

constexpr Seconds jit_time{30};  // for which the JVMs warm up
constexpr int held_leases = 10'000;
constexpr Duration one_round_of_renewals{10'000};

struct ContentionResult {
  Measurement waits;
  double commands_per_grant = 0;  // with those inside scripts
};

// The two workers that share a space.
class WorkerPair {
 public:
  WorkerPair(const Client& client, std::string space) : client_(client), space_(std::move(space)) {
    for (int worker = 0; worker < 2; ++worker) report();
  }

  ContentionResult contend(std::string_view kind, int contenders, Seconds time, int hold_ms = 0,
                           std::string_view what = "lock") const {
    const int workers = std::min(contenders, 2);
    const double commands_before = redis_figure("total_commands_processed");
    const auto start = Clock::now();
    for (int i = 0; i < workers; ++i)
      order(
          fmt::format("{} {} {:.0f} {} {}", kind, contenders / workers, time.count() * 1000, hold_ms, what));
    std::stringstream text;
    for (int i = 0; i < workers; ++i) text << report();
    const Seconds taken = Clock::now() - start;
    std::vector<double> waits_us(std::istream_iterator<double>(text), {});
    std::ranges::sort(waits_us);
    const auto grants = static_cast<double>(waits_us.size());
    return {{.per_second = grants / taken.count(),
             .p50_ms = waits_us.at(waits_us.size() / 2) / 1000,
             .p99_ms = waits_us.at(waits_us.size() * 99 / 100) / 1000},
            (redis_figure("total_commands_processed") - commands_before) / grants};
  }

  Contender contender(std::string label, std::string_view kind, int contenders, Seconds time, int hold_ms = 0,
                      std::string_view what = "lock") const {
    return {std::move(label), [=, this] { return contend(kind, contenders, time, hold_ms, what).waits; }};
  }

  // Percent of a core, in the worker and in Redis.
  std::pair<double, double> keep_leases() const {
    order(fmt::format("keep {} {}", held_leases, one_round_of_renewals.count()));
    report();
    const double redis_before = redis_cpu_seconds();
    const double worker_seconds = std::stod(report()) / 1e6;
    const double redis_seconds = redis_cpu_seconds() - redis_before;
    report();
    const double to_percent = 100 / Seconds(one_round_of_renewals).count();
    return {worker_seconds * to_percent, redis_seconds * to_percent};
  }

 private:
  void order(const std::string& text) const { push(client_, space_ + "orders", text); }
  std::string report() const { return pop(client_, space_ + "reports"); }
  double redis_cpu_seconds() const { return redis_figure("used_cpu_user") + redis_figure("used_cpu_sys"); }
  double redis_figure(std::string_view name) const {
    return std::stod(std::string(run_command(client_, redis::Command("INFO")).info(name)));
  }

  const Client& client_;
  std::string space_;
};

void report_contention(const Options& options, const WorkerPair& ours, const WorkerPair& java, int hold_ms) {
  print_heading(fmt::format("Waits of 64 threads in two processes, holding {} ms", hold_ms));
  const auto [theirs, threads] =
      alternate(options, java.contender("Redisson's RLock", "threads", 64, options.time, hold_ms),
                ours.contender("hotrow", "threads", 64, options.time, hold_ms));
  const auto if_empty = [&](Target target) { return hold_ms == 0 ? std::optional(target) : std::nullopt; };
  print_ratio(threads, theirs, "times Redisson's grants", if_empty(at_least(2)));
  print_ratio(threads, theirs, "times Redisson's p99 wait", if_empty(at_most(0.2)), &Measurement::p99_ms);
}

Call<void> ping_twice(redis::Client& redis) {
  const redis::Command ping("PING");
  for (int i = 0; i < 2; ++i) (co_await redis.send(ping, Clock::now() + one_round_of_renewals)).value();
  co_return done;
}

void report_uncontended(const Options& options, const Client& client, const WorkerPair& ours,
                        const WorkerPair& java) {
  print_heading("Lock and unlock, alone; the times are the lock's");
  const auto ping = [&] {
    return load_with_calls(1, options.time, [&] { return ping_twice(*client.engine().redis); });
  };
  const auto [pings, theirs, thread, coroutine] =
      alternate(options, Contender{"two PINGs", ping},
                java.contender("Redisson's RLock, a thread", "threads", 1, options.time),
                ours.contender("hotrow, a thread", "threads", 1, options.time),
                ours.contender("hotrow, a coroutine", "coroutines", 1, options.time));
  print_ratio(thread, theirs, "times Redisson's rate, from a thread", at_least(1));
  print_ratio(pings, coroutine, "times the time of two PINGs", at_most(2));
}

void report_commands(const WorkerPair& ours, const WorkerPair& java, Seconds time) {
  fmt::print("\nRedis commands per grant, with those inside scripts\n");
  for (const int waiters : {8, 512})
    print_figure(java.contend("threads", waiters, time).commands_per_grant,
                 fmt::format("Redisson, {} waiters", waiters));
  const double few = ours.contend("coroutines", 8, time).commands_per_grant;
  const double many = ours.contend("coroutines", 512, time).commands_per_grant;
  print_figure(few, "hotrow, 8 waiters");
  print_figure(many, "hotrow, 512 waiters");
  print_figure(many / few, "times as many at 512 as at 8", at_most(1.05));
}

void report_renewals(const WorkerPair& ours, const WorkerPair& java) {
  fmt::print("\nRenewing {} leases of 30 s\n", held_leases);
  for (const auto& [name, side] : {std::pair("hotrow", &ours), std::pair("Redisson", &java)}) {
    const auto [worker, redis] = side->keep_leases();
    print_figure(worker, fmt::format("% of a core in {}", name),
                 side == &ours ? std::optional(at_most(5)) : std::nullopt);
    print_figure(redis, "% of a core in Redis");
  }
}

void report_semaphores(const Options& options, const WorkerPair& ours, const WorkerPair& java) {
  print_heading("Waits of 64 threads in two processes for 8 permits");
  const auto [leased, bare, threads] = alternate(
      options, java.contender("RPermitExpirableSemaphore", "threads", 64, options.time, 0, "semaphore"),
      java.contender("RSemaphore", "threads", 64, options.time, 0, "bare-semaphore"),
      ours.contender("hotrow", "threads", 64, options.time, 0, "semaphore"));
  print_ratio(threads, leased, "times RPermitExpirableSemaphore", at_least(1.5));
  print_ratio(threads, bare, "times RSemaphore, which has no leases or queue");
}

void report_limit(const Options& options, const WorkerPair& ours, const WorkerPair& java,
                  std::string_view what) {
  print_heading(fmt::format("Takes of 64 threads in two processes, from a {}", what));
  const auto [theirs, threads] =
      alternate(options, java.contender("Redisson's RRateLimiter", "threads", 64, options.time, 0, what),
                ours.contender("hotrow", "threads", 64, options.time, 0, what));
  print_ratio(threads, theirs, "times Redisson's answers", at_least(5));
}

void with_both_sides(
    const std::function<void(const Client&, const WorkerPair& ours, const WorkerPair& java)>& measure) {
  const RedisConfig redis = support::scratch_redis();
  const std::string our_space = redis.prefix + "hotrow:";
  const std::string java_space = redis.prefix + "java:";
  const std::array workers{LockWorker(redis, our_space), LockWorker(redis, our_space)};
  const std::vector<std::string> jvm{HOTROW_REDISSON_WORKER, redis.url, java_space};
  const std::array jvms{Child(jvm), Child(jvm)};
  const Client client = Client::open({.redis = redis}).value();
  const WorkerPair ours(client, our_space);
  const WorkerPair java(client, java_space);
  measure(client, ours, java);
}

void run_locks(const Options& options) {
  with_both_sides([&](const Client& client, const WorkerPair& ours, const WorkerPair& java) {
    java.contend("threads", 64, jit_time);
    ours.contend("coroutines", 64, options.time / 5);
    for (const int hold_ms : {0, 1}) report_contention(options, ours, java, hold_ms);
    report_uncontended(options, client, ours, java);
    report_commands(ours, java, options.time);
  });
}

void run_semaphores(const Options& options) {
  with_both_sides([&](const Client&, const WorkerPair& ours, const WorkerPair& java) {
    for (const std::string_view what : {"semaphore", "bare-semaphore"})
      java.contend("threads", 64, jit_time / 2, 0, what);
    ours.contend("coroutines", 64, options.time / 5, 0, "semaphore");
    report_semaphores(options, ours, java);
  });
}

void run_limits(const Options& options) {
  with_both_sides([&](const Client&, const WorkerPair& ours, const WorkerPair& java) {
    java.contend("threads", 64, jit_time, 0, "narrow-limit");
    for (const std::string_view what : {"wide-limit", "narrow-limit"})
      report_limit(options, ours, java, what);
  });
}

void run_leases(const Options&) {
  with_both_sides(
      [](const Client&, const WorkerPair& ours, const WorkerPair& java) { report_renewals(ours, java); });
}

const Benchmark locks_benchmark("locks", run_locks);
const Benchmark semaphores_benchmark("semaphores", run_semaphores);
const Benchmark limits_benchmark("limits", run_limits);
const Benchmark leases_benchmark("leases", run_leases);

}  // namespace
}  // namespace hotrow::bench
