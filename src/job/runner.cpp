#include "job/runner.hpp"

#include "base/text.hpp"
#include "hotrow/trace.hpp"
#include "job/attempt.hpp"

namespace hotrow::job {
namespace {

// Between the claims of a job that is paused, or whose last claim failed.
constexpr Duration least_pause = std::chrono::seconds(1);

}  // namespace

Runner::Runner(SchedulerContext& context, Binding binding)
    : context_(context), binding_(std::move(binding)), alarm_(context.loop, [this] { wake(); }) {}

Call<JobStatus> Runner::status() {
  return transform(context_.store.statuses({&plan()}),
                   [](std::vector<JobStatus> one) { return std::move(one.front()); });
}

Call<JobStatus> Runner::command(Command command, std::optional<std::string> id) {
  if (const auto error = id ? check_id("id", *id) : std::nullopt) co_return *error;
  const std::string traceparent = Trace::current() ? Trace::current()->traceparent() : "";
  const auto rule = [command, traceparent](State& state, Time now) {
    if (command == Command::run) state.traceparent = traceparent;
    apply_command(state, now, command);
    return true;
  };
  const Change change{&plan(), rule, std::move(id), command};
  co_await context_.loop.enter();
  context_.scope.begin();
  const Result<Changed> changed = co_await context_.store.change(change);
  context_.scope.end();
  expect(changed.value());
  co_return status_of(plan(), changed->state);
}

void Runner::wake_by(Deadline time) {
  context_.loop.assert_current();
  alarm_.ring_by(time);
}

void Runner::stop_waking() {
  context_.loop.assert_current();
  alarm_.disable();
}

void Runner::wake() {
  context_.loop.assert_current();
  if (!std::exchange(is_busy_, true)) context_.scope.spawn(claim_and_perform());
}

Call<void> Runner::claim_and_perform() {
  const Change take{&plan(), [this](State& state, Time now) {
                      return !context_.scope.is_closing() && claim(plan(), state, now, context_.instance);
                    }};
  auto seen = co_await context_.store.change(take);
  context_.report(plan(), seen);
  if (seen && seen->applied) {
    HOTROW_ASSERT(seen->state.run.has_value());
    Attempt attempt(context_, binding_, *seen);
    seen = co_await attempt.perform();
  }
  is_busy_ = false;
  if (seen) {
    expect(*seen);
  } else {
    wake_by(Clock::now() + least_pause);
  }
  co_return done;
}

// Every instance wakes for the next tick, whoever runs this one: that instance may be gone by then, and the
// poll is too slow for a quick schedule. A paused job may be resumed by an instance with another schedule.
void Runner::expect(const Changed& seen) {
  const DatabaseTime& clock = seen.database_time;
  if (const auto time = due(plan(), seen.state)) wake_by(clock.by(*time));
  const Time tick = plan().schedule.next(clock.now);
  wake_by(clock.by(seen.state.paused ? std::max(tick, clock.now + least_pause) : tick));
}

}  // namespace hotrow::job

namespace hotrow {

Call<JobStatus> Job::status() const { return runner_->status(); }

Call<std::vector<JobRun>> Job::runs() const { return runner_->runs(); }

Call<JobStatus> Job::run(std::optional<std::string> id) const {
  return runner_->command(job::Command::run, std::move(id));
}

Call<JobStatus> Job::pause(std::optional<std::string> id) const {
  return runner_->command(job::Command::pause, std::move(id));
}

Call<JobStatus> Job::resume(std::optional<std::string> id) const {
  return runner_->command(job::Command::resume, std::move(id));
}

}  // namespace hotrow
