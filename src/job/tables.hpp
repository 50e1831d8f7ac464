// The statements on hotrow_job and hotrow_job_run. Those that take a Connection block, and throw Failure.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/loop.hpp"
#include "job/rules.hpp"
#include "sql/values_table.hpp"

namespace hotrow::job {

// The database's time, which it gave between two readings of our own monotonic clock.
struct DatabaseTime {
  // When `later` will surely have come. It looks no further than a day ahead.
  Deadline by(Time later) const {
    return answered + std::clamp<Duration>(later - now, Duration(0), std::chrono::days(1));
  }

  Time now;
  Duration advanced{};  // how far a test has moved `now` on; only run_timed() reads it
  Deadline asked;
  Deadline answered;
};

// A job as its tables have it.
struct Stored {
  State state;
  std::optional<Time> due;
};

// Gives each job its row. A job that is new, or whose schedule has changed, owes no tick from before now.
void register_jobs(sql::Connection& connection, std::span<const Plan* const> plans);

// These three add a read to `pipeline`, which fills in their last argument when it runs.
void select_now(sql::Pipeline& pipeline, const sql::Dialect& dialect, Time& now);
void select_jobs(sql::Pipeline& pipeline, const sql::Dialect& dialect, std::span<const std::string> names,
                 std::map<std::string, Stored>& jobs);
// The jobs that have a tick, a retry or a takeover due within `horizon`.
void select_due(sql::Pipeline& pipeline, const sql::Dialect& dialect, Duration horizon,
                std::map<std::string, Time>& times);

// Reads the clock and then runs `reads`, in one round trip.
void run_timed(sql::Connection& connection, sql::Pipeline reads, DatabaseTime& clock);

// The job's last runs, newest first, as many as its `history` setting keeps.
std::vector<JobRun> read_runs(sql::Connection& connection, const Plan& plan);

// Gathers what has changed about jobs whose rows are locked.
class Writes {
 public:
  explicit Writes(const sql::Dialect& dialect);

  // Notes the writes that turn `before` into `after`. There are none if nothing has changed.
  void add(const Plan& plan, const Stored& before, const State& after);
  // Moves the gathered statements into `pipeline`.
  void add_to(sql::Pipeline& pipeline);

 private:
  void add_run(const std::string& job, const JobRun& run);

  sql::Dialect dialect_;
  sql::Insert jobs_;
  sql::Insert runs_;
  std::vector<std::string> deletes_;
};

}  // namespace hotrow::job
