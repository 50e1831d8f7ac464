#include "job/handlers.hpp"

#include <fmt/core.h>

#include "base/limits.hpp"
#include "job/json.hpp"
#include "job/thread.hpp"

namespace hotrow::job {

Call<void> Handlers::run(const Binding& job, const JobContext& job_context) {
  loop_.assert_current();
  if (job.endpoint) return post(*job.endpoint, job_context);
  if (!job.plan.config.sql.empty()) return statements_.run(job.plan, job_context);
  return in_thread(loop_, [&job, job_context] {
    job.handler(job_context);
    if (job_context.stop.stop_requested()) throw Exception(Code::cancelled, "it was told to stop");
  });
}

// The answer's body stays out of the error, since it may repeat a secret header.
Call<void> Handlers::post(const net::Endpoint& endpoint, JobContext job_context) {
  net::HttpRequest request{.endpoint = endpoint, .body = json::write(to_json(job_context))};
  auto sending = http_.send(std::move(request), Clock::now() + limits::duration);  // `stop` ends it
  const std::stop_callback hang_up(job_context.stop, sending.canceller());
  const net::HttpResponse response = (co_await std::move(sending)).value();
  if (response.is_success()) co_return done;
  co_return Error(Code::rejected,
                  fmt::format("{} answered HTTP {}", to_string(endpoint.address), response.status));
}

}  // namespace hotrow::job
