#pragma once

#include "base/loop.hpp"
#include "job/binding.hpp"
#include "job/statements.hpp"
#include "net/http_client.hpp"

namespace hotrow::job {

// The three kinds of work that an instance can do itself. For the loop only.
class Handlers {
 public:
  explicit Handlers(Context context) : loop_(context.loop), http_(context.loop), statements_(context) {}

  // Ends when the work has. It fails, with a text fit for the history, if `job_context.stop` cut the work
  // short.
  Call<void> run(const Binding& job, const JobContext& job_context);

 private:
  Call<void> post(const net::Endpoint& endpoint, JobContext job_context);

  Loop& loop_;
  net::HttpClient http_;
  Statements statements_;
};

// Whether the caller runs on the thread of a C++ handler that this loop has started.
bool is_in_thread(const Loop& loop);

}  // namespace hotrow::job
