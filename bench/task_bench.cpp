// How fast due tasks are drained on PostgreSQL, beside db-scheduler. Both run a handler that does nothing, in
// their own process, and are timed until the last result has been recorded.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <future>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/text.hpp"
#include "bench/comparison.hpp"
#include "bench/system.hpp"
#include "hotrow/client.hpp"
#include "tests/cpp/support/scratch.hpp"

namespace hotrow::bench {
namespace {

constexpr int task_concurrency = 1000;
constexpr int task_workers = 4;

struct TaskLoad {
  std::int64_t due = 0;
  std::int64_t later = 0;
};

// Claims and finishes tasks until there are none.
void work_off(const Job& job, std::atomic<std::int64_t>& handled) {
  while (true) {
    ClaimedRuns claimed = job.claim(random_hex(8), {.max = task_concurrency / task_workers}).get().value();
    if (claimed.runs.empty()) return;
    std::vector<RunResult> results;
    results.reserve(claimed.runs.size());
    for (ClaimedRuns::Run& run : claimed.runs) results.push_back({.handle = std::move(run.handle)});
    handled += std::ssize(results);
    confirm("results lost", std::ssize(job.finish(std::move(results)).get().value()), 0);
  }
}

void insert_tasks(const support::ScratchDatabase& database, TaskLoad load) {
  database.execute(
      fmt::format("INSERT INTO hotrow_task (job, id, due_ms) SELECT 'remind', md5(seq::text), "
                  "seq + CASE WHEN seq > {} THEN 9000000000000 ELSE 0 END FROM generate_series(1, {}) AS seq",
                  load.due, load.due + load.later));
  database.execute("ANALYZE hotrow_task");
  database.execute("CHECKPOINT");
}

Measurement drain_tasks(TaskLoad load, bool by_workers) {
  const support::ScratchDatabase database(sql::Engine::postgres);
  std::atomic<std::int64_t> handled = 0;
  Config config{.database = database.config()};
  config.job_handlers["count"] = [&](const JobContext& /*run*/) { ++handled; };
  config.jobs["remind"] = {
      .type = by_workers ? "" : "count", .worker = by_workers, .concurrency = task_concurrency};
  const Client client = Client::open(config).value();
  const Job job = client.job("remind").value();
  job.pause().get().value();
  insert_tasks(database, load);

  const Deadline start = Clock::now();
  job.resume().get().value();
  std::vector<std::future<void>> workers;
  for (int i = 0; by_workers && i < task_workers; ++i)
    workers.push_back(std::async(std::launch::async, [&] { work_off(job, handled); }));
  for (auto& worker : workers) worker.get();
  while (handled < load.due || job.status().get().value().tasks->running > 0)
    std::this_thread::sleep_for(Duration(1));
  const Seconds time = Clock::now() - start;

  confirm("handlers run", handled, load.due);
  confirm("tasks succeeded", database.integer("SELECT COUNT(*) FROM hotrow_task WHERE state = 'succeeded'"),
          load.due);
  return {.per_second = static_cast<double>(load.due) / time.count()};
}

void run_tasks(const Options& options) {
  const std::int64_t due = std::max<std::int64_t>(options.requests / 50, 10);
  print_heading(fmt::format("Draining {} due tasks, on PostgreSQL", due));
  const support::ScratchDatabase database(sql::Engine::postgres);
  Child peer({HOTROW_DB_SCHEDULER_WORKER, database.config().url, std::to_string(due)});
  const auto drain_by_peer = [&] {
    peer.write_line();
    return Measurement{.per_second = std::stod(peer.read_after("rate "))};
  };
  const auto [theirs, handler, workers, beside_later] =
      alternate(options, Contender{"db-scheduler, " + peer.read_after("settings "), drain_by_peer},
                Contender{"a C++ handler", std::bind_front(drain_tasks, TaskLoad{due}, false)},
                Contender{"four workers", std::bind_front(drain_tasks, TaskLoad{due}, true)},
                Contender{fmt::format("four workers, while {} wait for later", options.requests),
                          std::bind_front(drain_tasks, TaskLoad{due, options.requests}, true)});
  print_ratio(handler, theirs, "times db-scheduler, by a handler", at_least(2));
  print_ratio(workers, theirs, "times db-scheduler, by workers", at_least(2));
  print_ratio(beside_later, workers, "times their rate without the later tasks");
}

const Benchmark task_benchmark("tasks", run_tasks);

}  // namespace
}  // namespace hotrow::bench
