#include "job/attempt.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/crash.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "base/time.hpp"

namespace hotrow::job {

Attempt::Attempt(SchedulerContext& context, const Binding& job, JobQueue& queue, JobContext run,
                 const DatabaseTime& granted)
    : context_(context),
      job_(job),
      plan_(job.plan),
      queue_(queue),
      run_(std::move(run)),
      id_{run_.id, run_.token} {
  run_.stop = stop_.get_token();
  extend(granted);
}

Call<void> Attempt::perform() {
  context_.loop.assert_current();
  auto renewing = keep_lease();
  auto watching = watch();
  std::ignore = co_await handle();
  ended_.request_stop();
  std::ignore = co_await std::move(renewing);
  std::ignore = co_await std::move(watching);
  co_return done;
}

Call<void> Attempt::handle() {
  crash_point("job.before_handler");
  // The lease may have gone already, while the claim was on its way or the process was paused.
  Result<void> result = Error(Code::unavailable, {});
  if (!interruption_) result = co_await context_.handlers.run(job_, run_);
  crash_point("job.after_handler");
  Outcome outcome;
  if (!result) {
    outcome = interruption_.value_or(failure(result.error().detail));
    const std::string subject =
        run_.id ? "the task " + json::write(json::from(run_.id)) : format_time(run_.tick);
    log::warn("job {}: attempt {} at {} {}: {}", plan_.name, run_.attempt, subject, to_string(outcome.state),
              *outcome.error);
  }
  co_return co_await record(std::move(outcome));
}

// It outlasts an outage, since a result that is not recorded costs another attempt. A run whose own
// transaction has recorded its success stays as it is.
Call<void> Attempt::record(Outcome outcome) {
  while (true) {
    auto recording = queue_.finish(id_, outcome);
    const auto recorded = co_await std::move(recording);
    context_.report(plan_, recorded);
    if (recorded || context_.scope.is_closing()) co_return done;
    std::ignore = co_await context_.scope.sleep(Duration(250));
  }
}

Call<void> Attempt::keep_lease() {
  const std::stop_token ended = ended_.get_token();
  while (co_await context_.loop.sleep(plan_.config.lease / 4, ended)) {
    const auto renewed = co_await queue_.renew(id_);
    context_.report(plan_, renewed);
    if (!renewed) continue;
    if (!renewed->applied) {
      interrupt({RunState::abandoned, "another instance has taken the run over"});
      break;
    }
    extend(renewed->database_time);
  }
  co_return done;
}

// By our own clock, so that it works while the database is silent.
Call<void> Attempt::watch() {
  const Deadline timeout = Clock::now() + plan_.config.timeout;
  const std::stop_token ended = ended_.get_token();
  while (Clock::now() < std::min(timeout, safe_until_)) {
    const auto slept = co_await context_.loop.sleep(std::min(timeout, safe_until_) - Clock::now(), ended);
    if (!slept) co_return done;
  }
  if (timeout <= safe_until_) {
    interrupt(timed_out(plan_.config));
  } else {
    interrupt({RunState::abandoned, "its instance could not renew the lease in time"});
  }
  co_return done;
}

// A tenth of the lease is left for the handler to stop in. A statement need not stop: it is fenced, and on
// SQLite it is itself what keeps its lease from being renewed.
void Attempt::extend(const DatabaseTime& granted) {
  safe_until_ = plan_.config.sql.empty() ? granted.asked + plan_.config.lease * 9 / 10 : Deadline::max();
}

void Attempt::interrupt(Outcome reason) {
  if (!interruption_) interruption_ = std::move(reason);
  stop_.request_stop();
}

}  // namespace hotrow::job
