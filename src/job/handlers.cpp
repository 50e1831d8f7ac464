#include "job/handlers.hpp"

#include <functional>

#include <fmt/core.h>

#include "base/limits.hpp"
#include "job/json.hpp"

namespace hotrow::job {
namespace {

thread_local const Loop* working_for = nullptr;

Result<void> result_of(const std::function<void()>& work) try {
  work();
  return done;
} catch (const std::exception& exception) {
  return Error(Code::rejected, exception.what());
} catch (...) {
  return Error(Code::rejected, "the handler threw something that is not a std::exception");
}

}  // namespace

Call<void> Handlers::run(const Binding& job, const JobContext& job_context) {
  loop_.assert_current();
  if (job.endpoint) return post(*job.endpoint, job_context);
  if (!job.plan.config.sql.empty()) return statements_.run(job.plan, job_context);
  return call(job.handler, job_context);
}

Call<void> Handlers::call(const JobHandler& handler, const JobContext& job_context) {
  const Promise<void> ended;
  threads_.run([this, &handler, job_context, ended] {
    working_for = &loop_;
    Result<void> result = result_of([&] {
      handler(job_context);
      if (job_context.stop.stop_requested()) throw Exception(Code::cancelled, "it was told to stop");
    });
    loop_.post([ended, result = std::move(result)] { ended.settle(result); });
  });
  return ended.call();
}

// The answer's body stays out of the error, since it may repeat a secret header.
Call<void> Handlers::post(const net::Endpoint& endpoint, JobContext job_context) {
  net::HttpRequest request{.endpoint = endpoint, .body = json::write(to_json(job_context))};
  if (!job_context.traceparent.empty())
    request.endpoint.headers.insert(request.endpoint.headers.end(), {"traceparent", job_context.traceparent});
  auto sending = http_.send(std::move(request), Clock::now() + limits::duration);  // `stop` ends it
  const std::stop_callback hang_up(job_context.stop, sending.canceller());
  const net::HttpResponse response = (co_await std::move(sending)).value();
  if (response.is_success()) co_return done;
  co_return Error(Code::rejected,
                  fmt::format("{} answered HTTP {}", to_string(endpoint.address), response.status));
}

bool is_in_thread(const Loop& loop) { return working_for == &loop; }

}  // namespace hotrow::job
