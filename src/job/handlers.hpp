#pragma once

#include "base/loop.hpp"
#include "job/binding.hpp"
#include "job/statements.hpp"
#include "job/threads.hpp"
#include "net/http_client.hpp"

namespace hotrow::job {

// The three kinds of work that an instance can do itself. For the loop only.
class Handlers {
 public:
  explicit Handlers(Context context) : loop_(context.loop), http_(context.loop), statements_(context) {}

  // Ends when the run may start, and run() must then follow. Only an `sql` job may have to wait.
  Call<void> take_turn(const Binding& job, const JobContext& run) {
    if (job.plan.config.sql.empty()) return done;
    return statements_.take_slot(run.id.has_value());
  }
  // Ends when the work has. It fails, with a text fit for the history, if `job_context.stop` cut the work
  // short.
  Call<void> run(const Binding& job, const JobContext& job_context);

 private:
  Call<void> call(const JobHandler& handler, const JobContext& job_context);
  Call<void> post(const net::Endpoint& endpoint, JobContext job_context);

  Loop& loop_;
  net::HttpClient http_;
  Statements statements_;
  Threads threads_;
};

// Whether the caller runs on the thread of a C++ handler that this loop has started.
bool is_in_thread(const Loop& loop);

}  // namespace hotrow::job
