#pragma once

#include <chrono>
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
  std::int64_t attempt = 1;            // at this tick or task
  std::int64_t token = 0;              // higher than that of every earlier run of this task, or of any tick
  std::optional<std::string> payload;  // JSON text
  std::stop_token stop;                // at the timeout, or before another instance can take over
  std::string traceparent;             // of the call that asked for the run, or empty
  std::optional<std::string> id;       // of the task; none for a tick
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

enum class TaskState {
  waiting,  // for its time, for a free handler, or for a retry
  running,
  succeeded,
  failed,  // in its last attempt
  cancelled,
};

// The state's name, as HTTP shows it.
std::string_view to_string(TaskState state);

// One piece of work that has been enqueued for a job.
struct Task {
  std::string id;
  TaskState state = TaskState::waiting;
  Time at;                             // when it first falls due
  std::optional<std::string> payload;  // JSON text
  std::int64_t attempts = 0;           // that have started
  std::optional<std::string> error;    // of the latest attempt
  std::optional<Time> finished_at;
  bool replayed = false;  // an earlier call had done what this one asked for
};

// When a task falls due, by the database's clock. With neither it is due at once.
struct EnqueueOptions {
  std::optional<Time> at;
  std::optional<Duration> delay;
};

// How a job's tasks are going. Each count stops at `most`, so that reading it stays cheap.
struct TaskCounts {
  static constexpr std::int64_t most = 10'000;

  std::int64_t due = 0;  // waiting, although their time has come
  std::int64_t running = 0;
  std::int64_t failed = 0;  // and not yet purged
  std::optional<Time> oldest_due;
};

struct ClaimOptions {
  std::int64_t max = 1;  // runs, up to 1,000
  Duration wait{};       // for the first run, up to a minute
};

// The runs that a worker has been given.
struct ClaimedRuns {
  struct Run {
    std::string handle;
    JobContext context;  // whose `stop` is never requested
  };

  std::vector<Run> runs;
  Duration lease{};
  std::chrono::steady_clock::time_point since;  // the leases began no earlier than this
};

// The leases now last for `lease` from when the call began, except those that are `lost`.
struct RenewedRuns {
  Duration lease{};
  std::vector<std::string> lost;
};

// How a worker's run has ended. Without an error it has succeeded.
struct RunResult {
  std::string handle;
  std::optional<std::string> error;
};

// A job as the database has it, and so as all instances see it.
struct JobStatus {
  std::string name;
  bool paused = false;
  std::optional<Time> next_tick;   // none if paused or unscheduled; in the past while one waits to be run
  std::optional<Time> next_retry;  // of the last run, if it has failed and gets another attempt
  std::optional<JobRun> running;
  std::optional<JobRun> last_run;   // the latest that has ended
  std::optional<TaskCounts> tasks;  // none in the answer to a command
};

// A job, as all instances share it. A Job is cheap to copy and safe to use from any thread, and no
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
  // Starts no more scheduled runs or tasks, on any instance. A run that is under way goes on.
  Call<JobStatus> pause(std::optional<std::string> id = {}) const;
  // Ends a pause. The ticks that fell in the pause are skipped.
  Call<JobStatus> resume(std::optional<std::string> id = {}) const;

  // Adds a task, with JSON text as its payload. The same id again is a replay, or `id_reused` if the payload
  // or `at` differs.
  Call<Task> enqueue(std::string id, EnqueueOptions options = {},
                     std::optional<std::string> payload = {}) const;
  // Cancels a task that is waiting. One that is running, has succeeded or has failed is `wrong_state`.
  Call<Task> cancel(std::string id) const;
  // Reads a task. Like cancel(), it is `not_found` once the task has been purged.
  Call<Task> task(std::string id) const;

  // The next three are for the workers of a `worker` job, and are `invalid_request` for any other job.

  // Leases a tick or some tasks. Give each claim a new `id`: the same id again gives the same runs, while
  // they are running. `worker` is a name for the job's history. The wait can be cancelled.
  Call<ClaimedRuns> claim(std::string id, ClaimOptions options = {}, std::string worker = {}) const;
  // Renews the leases. A run that has passed the job's timeout fails here, and is lost.
  Call<RenewedRuns> renew(std::vector<std::string> handles) const;
  // Records the results, and gives the handles of the runs that had already ended in another way.
  Call<std::vector<std::string>> finish(std::vector<RunResult> results) const;

 private:
  std::shared_ptr<job::Runner> runner_;
};

}  // namespace hotrow
