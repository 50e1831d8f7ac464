#include "job/attempt.hpp"

#include <tuple>

#include <boost/locale/encoding_utf.hpp>
#include <fmt/core.h>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "base/time.hpp"

namespace hotrow::job {
namespace {

// A handler's words may be of any length and in any encoding.
std::string fit_for_history(const std::string& error) {
  constexpr std::size_t most_bytes = 1000;
  return boost::locale::conv::utf_to_utf<char>(error.substr(0, most_bytes).c_str());
}

}  // namespace

Attempt::Attempt(SchedulerContext& context, const Binding& job, const Changed& claimed)
    : context_(context),
      job_(job),
      plan_(job.plan),
      run_(*claimed.state.run),
      traceparent_(run_.manual ? claimed.state.traceparent : "") {
  extend(claimed.database_time);
}

Call<Changed> Attempt::perform() {
  context_.loop.assert_current();
  auto renewing = keep_lease();
  auto watching = watch();
  auto recorded = co_await handle();
  ended_.request_stop();
  std::ignore = co_await std::move(renewing);
  std::ignore = co_await std::move(watching);
  co_return recorded;
}

Call<Changed> Attempt::handle() {
  crash_point("job.before_handler");
  const JobContext job_context{plan_.name,           run_.tick,         run_.attempt, run_.token,
                               plan_.config.payload, stop_.get_token(), traceparent_};
  // The lease may have gone already, while the claim was on its way or the process was paused.
  Result<void> result = Error(Code::unavailable, {});
  if (!interruption_) result = co_await context_.handlers.run(job_, job_context);
  crash_point("job.after_handler");
  Outcome outcome;
  if (!result) {
    outcome = interruption_.value_or(Outcome{RunState::failed, fit_for_history(result.error().detail)});
    log::warn("job {}: attempt {} at {} {}: {}", plan_.name, run_.attempt, format_time(run_.tick),
              to_string(outcome.state), *outcome.error);
  }
  co_return co_await record(std::move(outcome));
}

// It outlasts an outage, since a result that is not recorded costs another attempt. A run whose own
// transaction has recorded its success stays as it is.
Call<Changed> Attempt::record(Outcome outcome) {
  const Change end{&plan_, [&](State& state, Time now) { return finish(state, now, run_.token, outcome); }};
  while (true) {
    auto recorded = co_await context_.store.change(end);
    context_.report(plan_, recorded);
    if (recorded || context_.scope.is_closing()) co_return recorded;
    std::ignore = co_await context_.scope.sleep(Duration(250));
  }
}

Call<void> Attempt::keep_lease() {
  const Change renewal{&plan_,
                       [this](State& state, Time now) { return renew(plan_, state, now, run_.token); }};
  const std::stop_token ended = ended_.get_token();
  while (co_await context_.loop.sleep(plan_.config.lease / 4, ended)) {
    const auto renewed = co_await context_.store.change(renewal);
    context_.report(plan_, renewed);
    if (!renewed) continue;
    if (!renewed->applied) {
      interrupt(RunState::abandoned, "another instance has taken the tick over");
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
    interrupt(RunState::failed, fmt::format("timed out after {} ms", plan_.config.timeout.count()));
  } else {
    interrupt(RunState::abandoned, "its instance could not renew the lease in time");
  }
  co_return done;
}

// A tenth of the lease is left for the handler to stop in. A statement need not stop: it is fenced, and on
// SQLite it is itself what keeps its lease from being renewed.
void Attempt::extend(const DatabaseTime& granted) {
  safe_until_ = plan_.config.sql.empty() ? granted.asked + plan_.config.lease * 9 / 10 : Deadline::max();
}

void Attempt::interrupt(RunState state, std::string reason) {
  if (!interruption_) interruption_ = Outcome{state, std::move(reason)};
  stop_.request_stop();
}

}  // namespace hotrow::job
