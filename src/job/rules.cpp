#include "job/rules.hpp"

#include <algorithm>
#include <utility>

namespace hotrow::job {
namespace {

// When the latest run's tick gets another attempt, if it does.
std::optional<Time> tick_retry_time(const JobConfig& config, const State& state) {
  if (!state.run || (state.paused && !state.run->manual)) return std::nullopt;
  // Whoever asks for a run wants it now, not after a back-off.
  if (state.requested && state.run->state == RunState::failed) return std::nullopt;
  return retry_time(config, *state.run);
}

std::optional<Time> next_tick(const Plan& plan, const State& state) {
  if (state.paused || plan.schedule.empty()) return std::nullopt;
  return plan.schedule.next(state.since);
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
  if (state.is_running()) return state.leased_until;
  if (const auto retry = tick_retry_time(plan.config, state)) return retry;
  if (state.requested) return Time();
  return next_tick(plan, state);
}

bool claim(const Plan& plan, State& state, Time now, const Claimant& claimant) {
  if (state.is_held_by(claimant)) return renew(plan, state, now, state.run->token);
  // PostgreSQL tells the time at which our query arrived, which may be before the last run's end.
  if (state.run) now = std::max(now, state.run->finished_at.value_or(now));
  expire(state, now);
  if (due(plan, state).value_or(Time::max()) > now) return false;
  JobRun run = tick_retry_time(plan.config, state) ? next_attempt(*state.run) : take_tick(plan, state, now);
  run.token = state.run ? state.run->token + 1 : 1;
  state.previous = state.run;
  start(plan, state, now, std::move(run), claimant);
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
  const bool is_running = state.is_running();
  return {.name = plan.name,
          .paused = state.paused,
          .next_tick = next_tick(plan, state),
          .next_retry = tick_retry_time(plan.config, state),
          .running = is_running ? state.run : std::nullopt,
          .last_run = is_running ? state.previous : state.run};
}

}  // namespace hotrow::job
