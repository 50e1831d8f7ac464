#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hotrow/call.hpp"
#include "hotrow/config.hpp"

namespace hotrow {
namespace job {
class Runner;
}

// What a JobHandler is asked to do. It is valid until the handler returns.
struct JobContext {
  std::string job;
  Time tick;                           // the scheduled time, which is the same in every attempt
  std::int64_t attempt = 1;            // at this tick
  std::int64_t token = 0;              // higher than that of every earlier run of this job
  std::optional<std::string> payload;  // JSON text
  std::stop_token stop;                // at the timeout, or before another instance can take over
  std::string traceparent;             // of the call that asked for the run, or empty
};

// The state of one attempt.
enum class RunState {
  running,
  succeeded,
  failed,
  abandoned,  // its instance died or lost its lease
};

// The state's name, as HTTP shows it.
std::string_view to_string(RunState state);

// One attempt at a tick.
struct JobRun {
  bool operator==(const JobRun&) const = default;

  Time tick;
  std::int64_t attempt = 1;
  std::int64_t token = 0;
  bool manual = false;  // by Job::run(), not by the schedule
  RunState state = RunState::running;
  std::string instance;  // host:pid
  Time started_at;
  std::optional<Time> finished_at;
  std::optional<std::string> error;
};

// A job as the database has it, and so as all instances see it.
struct JobStatus {
  std::string name;
  bool paused = false;
  std::optional<Time> next_tick;   // none while paused; in the past while one is waiting to be run
  std::optional<Time> next_retry;  // of the last run, if it has failed and gets another attempt
  std::optional<JobRun> running;
  std::optional<JobRun> last_run;  // the latest that has ended
};

// A scheduled job, as all instances share it. A Job is cheap to copy and safe to use from any thread, and no
// method blocks. client.hpp names the errors that every call can have.
class Job {
 public:
  // Client::job() makes one.
  explicit Job(std::shared_ptr<job::Runner> runner) : runner_(std::move(runner)) {}

  // Reads the job's status from the database.
  Call<JobStatus> status() const;
  // Reads the runs that are kept, newest first.
  Call<std::vector<JobRun>> runs() const;

  // Each of the next three gives the status after the change. An `id` makes it idempotent, and is `id_reused`
  // if another command has used it. It is `busy` if the job's row stays locked.

  // Asks for one run, as soon as none is under way, and does not wait for it. It works while paused too.
  Call<JobStatus> run(std::optional<std::string> id = {}) const;
  // Starts no more scheduled runs, on any instance. A run that is under way goes on.
  Call<JobStatus> pause(std::optional<std::string> id = {}) const;
  // Ends a pause. The ticks that fell in the pause are skipped.
  Call<JobStatus> resume(std::optional<std::string> id = {}) const;

 private:
  std::shared_ptr<job::Runner> runner_;
};

}  // namespace hotrow
