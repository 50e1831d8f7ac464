#include "job/progress.hpp"

#include <algorithm>
#include <utility>

#include <boost/locale/encoding_utf.hpp>
#include <fmt/core.h>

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

// Beyond the retries. There is a limit, since a run may be what kills its instances.
constexpr int most_takeovers = 2;
constexpr Duration longest_backoff = std::chrono::hours(1);

Duration backoff(Duration first, std::int64_t attempt) {
  Duration pause = first;
  while (--attempt > 0 && pause < longest_backoff) pause = std::min(2 * pause, longest_backoff);
  return pause;
}

}  // namespace

Outcome failure(std::string_view error) {
  constexpr std::size_t most_bytes = 1000;
  const std::string beginning(error.substr(0, std::min(most_bytes, error.find('\0'))));
  return {RunState::failed, boost::locale::conv::utf_to_utf<char>(beginning)};
}

Outcome timed_out(const JobConfig& config) {
  return failure(fmt::format("timed out after {} ms", config.timeout.count()));
}

std::optional<Time> retry_time(const JobConfig& config, const JobRun& run) {
  if (run.state == RunState::abandoned && run.attempt <= config.retries + most_takeovers)
    return run.finished_at;
  if (run.state != RunState::failed || run.attempt > config.retries) return std::nullopt;
  return *run.finished_at + backoff(config.backoff, run.attempt);
}

JobRun next_attempt(const JobRun& run) {
  return {.tick = run.tick, .attempt = run.attempt + 1, .token = run.token + 1, .manual = run.manual};
}

void start(const Plan& plan, Progress& progress, Time now, JobRun run, const Claimant& claimant) {
  run.instance = claimant.name;
  run.started_at = now;
  progress = {.run = std::move(run), .leased_until = now + plan.config.lease, .claim_id = claimant.claim_id};
}

void expire(Progress& progress, Time now) {
  if (!progress.is_running() || progress.leased_until > now) return;
  finish(progress, now, progress.run->token,
         {RunState::abandoned, "its instance stopped renewing the lease"});
}

// An instance times its own handlers, and keeps the lease until they have stopped.
bool renew(const Plan& plan, Progress& progress, Time now, std::int64_t token) {
  if (!progress.is_in(RunState::running, token)) return false;
  if (plan.config.worker && now >= progress.run->started_at + plan.config.timeout) {
    finish(progress, now, token, timed_out(plan.config));
    return false;
  }
  progress.leased_until = std::max(progress.leased_until, now + plan.config.lease);
  return true;
}

bool finish(Progress& progress, Time now, std::int64_t token, const Outcome& outcome) {
  if (!progress.is_in(RunState::running, token)) return false;
  progress.run->state = outcome.state;
  progress.run->error = outcome.error;
  progress.run->finished_at = now;
  return true;
}

JobContext context_of(const Plan& plan, const JobRun& run) {
  return {.job = plan.name, .tick = run.tick, .attempt = run.attempt, .token = run.token};
}

}  // namespace hotrow::job
