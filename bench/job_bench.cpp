// How late a thousand jobs start on three instances, and what they cost while none is due.
#include <algorithm>
#include <ctime>
#include <mutex>
#include <thread>
#include <vector>

#include <fmt/core.h>

#include "bench/recorder.hpp"
#include "bench/report.hpp"
#include "hotrow/client.hpp"
#include "tests/cpp/support/scratch.hpp"

namespace hotrow::bench {
namespace {

constexpr int job_count = 1000;
constexpr std::chrono::seconds job_period(10);

// When each handler was entered. The database is on this machine, so its clock is ours.
class JobStarts {
 public:
  void note(const JobContext& context) {
    const std::chrono::duration<double, std::milli> late = std::chrono::system_clock::now() - context.tick;
    const std::lock_guard lock(mutex_);
    starts_.emplace_back(context.tick, late.count());
  }

  // Sorted, of the ticks in the period that begins at `from`.
  std::vector<double> lateness_ms(Time from) {
    const std::lock_guard lock(mutex_);
    std::vector<double> lateness;
    for (const auto& [tick, late] : starts_) {
      if (tick >= from && tick < from + job_period) lateness.push_back(late);
    }
    std::ranges::sort(lateness);
    return lateness;
  }

 private:
  std::mutex mutex_;
  std::vector<std::pair<Time, double>> starts_;
};

// Each Client is an instance, with its own threads and connections.
std::vector<Client> three_instances(const Config& config) {
  return {Client::open(config).value(), Client::open(config).value(), Client::open(config).value()};
}

void report_job_lateness(sql::Engine engine) {
  const support::ScratchDatabase database(engine);
  JobStarts starts;
  Config config{.database = database.config()};
  config.job_handlers["note"] = [&](const JobContext& context) { starts.note(context); };
  for (int i = 0; i < job_count; ++i) {
    config.jobs[fmt::format("j{}", i)] = {.cron = fmt::format("{}/10 * * * * *", i % 10), .type = "note"};
  }
  const auto instances = three_instances(config);
  const Time from =
      std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now() + Duration(1000));
  std::this_thread::sleep_until(from + job_period + Duration(1000));

  const std::vector<double> lateness = starts.lateness_ms(from);
  confirm("handlers started", std::ssize(lateness), job_count);
  print_figure(lateness[job_count / 2], "ms late at p50");
  print_figure(lateness[(job_count * 99 / 100) - 1], "ms late at p99", at_most(100));
}

void report_idle_jobs(sql::Engine engine, int jobs, Seconds time) {
  const support::ScratchDatabase database(engine);
  Config config{.database = database.config()};
  for (int i = 0; i < jobs; ++i)
    config.jobs[fmt::format("j{}", i)] = {.cron = "0 0 29 2 *", .sql = "SELECT 1"};
  const auto instances = three_instances(config);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(time);
  const double used_ms = 1000.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  print_figure(used_ms / time.count(), fmt::format("ms of our CPU a second, with {} idle", jobs));
}

void run_jobs(const Options& options) {
  for (const auto& [engine, name] :
       {std::pair(sql::Engine::mysql, "MariaDB"), std::pair(sql::Engine::postgres, "PostgreSQL")}) {
    fmt::print("\n{} jobs on three instances, a tenth of them due each second, on {}\n", job_count, name);
    report_job_lateness(engine);
    for (const int jobs : {1, job_count}) report_idle_jobs(engine, jobs, options.time);
  }
}

const Benchmark job_benchmark("jobs", run_jobs);

}  // namespace
}  // namespace hotrow::bench
