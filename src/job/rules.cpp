#include "job/rules.hpp"

#include <algorithm>

namespace hotrow {

std::string_view to_string(RunState state) {
  switch (state) {
    case RunState::running: return "running";
    case RunState::succeeded: return "succeeded";
    case RunState::failed: return "failed";
    case RunState::abandoned: return "abandoned";
  }
  return {};
}

}  // namespace hotrow

namespace hotrow::job {
namespace {

// Beyond the retries. There is a limit, since a tick may be what kills its instances.
constexpr int most_takeovers = 2;
constexpr Duration longest_backoff = std::chrono::hours(1);

Duration backoff(Duration first, std::int64_t attempt) {
  Duration pause = first;
  while (--attempt > 0 && pause < longest_backoff) pause = std::min(2 * pause, longest_backoff);
  return pause;
}

// When the latest run's tick gets another attempt, if it does.
std::optional<Time> retry_time(const JobConfig& config, const State& state) {
  if (!state.run || !state.run->finished_at || (state.paused && !state.run->manual)) return std::nullopt;
  const JobRun& run = *state.run;
  if (run.state == RunState::abandoned && run.attempt <= config.retries + most_takeovers)
    return run.finished_at;
  // Whoever asks for a run wants it now, not after a back-off.
  if (run.state != RunState::failed || run.attempt > config.retries || state.requested) return std::nullopt;
  return *run.finished_at + backoff(config.backoff, run.attempt);
}

// Ticks only rise, so none can be run again once the job has moved on.
JobRun take_tick(const Plan& plan, State& state, Time now) {
  const auto scheduled = state.paused ? std::nullopt : plan.schedule.latest(state.since, now);
  state.since = scheduled.value_or(std::max(now, state.since + Duration(1)));
  return {.tick = state.since, .manual = std::exchange(state.requested, false)};
}

}  // namespace

std::string_view to_string(Command command) {
  switch (command) {
    case Command::run: return "run";
    case Command::pause: return "pause";
    case Command::resume: return "resume";
  }
  return {};
}

std::optional<Time> due(const Plan& plan, const State& state) {
  if (state.run && !state.run->finished_at) return state.leased_until;
  if (const auto retry = retry_time(plan.config, state)) return retry;
  if (state.requested) return Time();
  if (state.paused) return std::nullopt;
  return plan.schedule.next(state.since);
}

bool claim(const Plan& plan, State& state, Time now, const std::string& instance) {
  // PostgreSQL tells the time at which our query arrived, which may be before the last run's end.
  if (state.run) now = std::max(now, state.run->finished_at.value_or(now));
  if (state.run && state.leased_until <= now) {
    finish(state, now, state.run->token, {RunState::abandoned, "its instance stopped renewing the lease"});
  }
  if (due(plan, state).value_or(Time::max()) > now) return false;
  JobRun run =
      state.run && retry_time(plan.config, state)
          ? JobRun{.tick = state.run->tick, .attempt = state.run->attempt + 1, .manual = state.run->manual}
          : take_tick(plan, state, now);
  run.token = state.run ? state.run->token + 1 : 1;
  run.instance = instance;
  run.started_at = now;
  state.previous = std::exchange(state.run, std::move(run));
  state.leased_until = now + plan.config.lease;
  return true;
}

bool renew(const Plan& plan, State& state, Time now, std::int64_t token) {
  if (!state.is_running(token)) return false;
  state.leased_until = now + plan.config.lease;
  return true;
}

bool finish(State& state, Time now, std::int64_t token, const Outcome& outcome) {
  if (!state.run || !state.is_running(token)) return false;
  state.run->state = outcome.state;
  state.run->error = outcome.error;
  state.run->finished_at = now;
  return true;
}

void apply_command(State& state, Time now, Command command) {
  switch (command) {
    case Command::run: state.requested = true; break;
    case Command::pause: state.paused = true; break;
    case Command::resume:
      if (std::exchange(state.paused, false)) state.since = std::max(state.since, now);
  }
}

JobStatus status_of(const Plan& plan, const State& state) {
  const bool is_running = state.run && !state.run->finished_at;
  return {.name = plan.name,
          .paused = state.paused,
          .next_tick = state.paused ? std::nullopt : std::optional(plan.schedule.next(state.since)),
          .next_retry = retry_time(plan.config, state),
          .running = is_running ? state.run : std::nullopt,
          .last_run = is_running ? state.previous : state.run};
}

}  // namespace hotrow::job
