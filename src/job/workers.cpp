#include "job/workers.hpp"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace hotrow::job {
namespace {

constexpr std::int64_t most_runs = 1000;  // in one call
constexpr std::size_t most_waiting_claims = 10'000;
constexpr Duration longest_claim_wait = std::chrono::minutes(1);
constexpr Duration longest_gap_between_claims = std::chrono::seconds(1);

// The token, and for a task a colon and its id.
std::string handle_of(const JobContext& run) {
  return run.id ? fmt::format("{}:{}", run.token, *run.id) : std::to_string(run.token);
}

std::optional<RunId> parse_handle(std::string_view handle) {
  const std::size_t colon = handle.find(':');
  const auto token = parse_integer<std::int64_t>(handle.substr(0, colon));
  if (!token) return std::nullopt;
  if (colon == std::string_view::npos) return RunId{.token = *token};
  const std::string_view id = handle.substr(colon + 1);
  if (check_id("id", id)) return std::nullopt;
  return RunId{std::string(id), *token};
}

std::optional<Error> check_claim(const Claimant& claimant, const ClaimOptions& options) {
  if (options.max < 1 || options.max > most_runs)
    return Error(Code::invalid_request, fmt::format("max must be from 1 to {}", most_runs));
  if (options.wait < Duration(0) || options.wait > longest_claim_wait)
    return Error(Code::invalid_request,
                 fmt::format("wait_ms must be from 0 to {}", longest_claim_wait.count()));
  if (auto error = check_text("worker", claimant.name, limits::id_bytes)) return error;
  return check_id("id", claimant.claim_id);
}

}  // namespace

Call<ClaimedRuns> Workers::claim(Claimant claimant, ClaimOptions options) {
  if (auto error = check_claim(claimant, options)) return *error;
  if (claimant.name.empty()) claimant.name = "worker";
  const std::stop_source cancel;
  const Promise<ClaimedRuns> promise;
  promise.on_cancel([cancel] { cancel.request_stop(); });
  claim_or_wait(std::move(claimant), options, cancel.get_token())
      .then([promise](Result<ClaimedRuns> claimed) { promise.settle(std::move(claimed)); });
  return promise.call();
}

Call<RenewedRuns> Workers::renew(std::vector<std::string> handles) {
  const std::vector<RunId> runs = runs_named(handles);
  co_await context_.loop.enter();
  const CallInProgress in_progress(context_);
  std::vector<Call<RunChanged>> changes;
  changes.reserve(runs.size());
  for (const RunId& run : runs) changes.push_back(queue_.renew(run));
  auto collecting = lost_among(std::move(handles), std::move(changes));
  std::vector<std::string> lost = (co_await std::move(collecting)).value();
  co_return RenewedRuns{queue_.plan().config.lease, std::move(lost)};
}

Call<std::vector<std::string>> Workers::finish(std::vector<RunResult> results) {
  std::vector<std::string> handles;
  handles.reserve(results.size());
  for (RunResult& result : results) handles.push_back(std::move(result.handle));
  const std::vector<RunId> runs = runs_named(handles);
  co_await context_.loop.enter();
  const CallInProgress in_progress(context_);
  std::vector<Call<RunChanged>> changes;
  changes.reserve(runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i)
    changes.push_back(queue_.finish(runs[i], results[i].error ? failure(*results[i].error) : Outcome()));
  auto collecting = lost_among(std::move(handles), std::move(changes));
  co_return co_await std::move(collecting);
}

void Workers::wake() {
  context_.loop.assert_current();
  ++wakes_;
  const auto next = std::ranges::find_if_not(waiting_, &std::stop_source::stop_requested);
  if (next != waiting_.end()) std::stop_source(*next).request_stop();
}

// A worker whose slots are all taken calls only to renew.
bool Workers::are_present(bool hold_runs) const {
  const Duration silence = hold_runs ? queue_.plan().config.lease : longest_gap_between_claims;
  return !waiting_.empty() || (last_call_ && Clock::now() < *last_call_ + silence);
}

// Runs that reach no worker are not given back, since a repeat of the claim may have delivered them. They
// wait for the end of their lease.
Call<ClaimedRuns> Workers::claim_or_wait(Claimant claimant, ClaimOptions options, std::stop_token cancelled) {
  require_worker_job();
  const Deadline until = Clock::now() + options.wait;
  co_await context_.loop.enter();
  const CallInProgress in_progress(context_);
  if (waiting_.size() >= most_waiting_claims)
    co_return Error(Code::overloaded, "too many claims are waiting");
  while (true) {
    const std::uint64_t wakes_before = wakes_;
    last_call_ = Clock::now();
    auto taking = take(claimant, static_cast<std::size_t>(options.max));
    Claimed claimed = (co_await std::move(taking)).value();
    ClaimedRuns answer{.lease = queue_.plan().config.lease, .since = claimed.database_time.asked};
    for (JobContext& run : claimed.runs) answer.runs.push_back({handle_of(run), std::move(run)});
    if (!answer.runs.empty()) {
      if (claimed.has_more) wake();
      co_return answer;
    }
    if (!claimed.has_more) {
      if (Clock::now() >= until) co_return answer;
      if (wakes_ == wakes_before) std::ignore = co_await wait(until, cancelled);
    }
    if (cancelled.stop_requested()) co_return Error(Code::cancelled, "the wait for a run was cancelled");
    if (context_.scope.is_closing()) co_return answer;
  }
}

// A tick goes first, so that no backlog of tasks holds it up. Most claims find none, and take one
// transaction.
Call<Claimed> Workers::take(Claimant claimant, std::size_t max) {
  auto claiming = queue_.claim_tasks(claimant, max, /*yields_to_tick=*/true);
  Claimed claimed = (co_await std::move(claiming)).value();
  const DatabaseTime clock = claimed.database_time;
  if (!claimed.tick_due) co_return claimed;
  if (!claimed.runs.empty() || *claimed.tick_due > clock.now) {
    queue_.wake_by(Work::tick, clock.by(*claimed.tick_due));
    co_return claimed;
  }
  claiming = queue_.claim_tick(claimant);
  claimed = (co_await std::move(claiming)).value();
  claimed.has_more = true;
  if (!claimed.runs.empty()) co_return claimed;
  claiming = queue_.claim_tasks(claimant, max);
  co_return co_await std::move(claiming);
}

Call<void> Workers::wait(Deadline until, std::stop_token cancelled) {
  const std::stop_source ended;
  const auto end = [&ended] { ended.request_stop(); };
  const std::stop_callback on_cancel(std::move(cancelled), end);
  const std::stop_callback on_close(context_.scope.closing(), end);
  const auto place = waiting_.insert(waiting_.end(), ended);
  auto sleeping = context_.loop.sleep(until - Clock::now(), ended.get_token());
  std::ignore = co_await std::move(sleeping);
  waiting_.erase(place);
  co_return done;
}

// The changes commit one by one, in batches. So if only some have failed, it is not true that nothing
// changed.
Call<std::vector<std::string>> Workers::lost_among(std::vector<std::string> handles,
                                                   std::vector<Call<RunChanged>> changes) {
  last_call_ = Clock::now();
  std::vector<std::string> lost;
  std::optional<Error> error;
  bool may_have_changed = false;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Result<RunChanged> changed = co_await std::move(changes[i]);
    may_have_changed = may_have_changed || changed || changed.error().code == Code::outcome_unknown;
    if (!changed) {
      error = changed.error();
    } else if (!changed->applied) {
      lost.push_back(std::move(handles[i]));
    }
  }
  if (!error) co_return lost;
  if (may_have_changed) error->code = Code::outcome_unknown;
  co_return *error;
}

void Workers::require_worker_job() const {
  if (queue_.plan().config.worker) return;
  throw Exception(Code::invalid_request, "hotrow runs this job itself; to claim its runs, set worker = true");
}

std::vector<RunId> Workers::runs_named(const std::vector<std::string>& handles) const {
  require_worker_job();
  if (handles.empty() || std::ssize(handles) > most_runs)
    throw Exception(Code::invalid_request, fmt::format("a call must name from 1 to {} runs", most_runs));
  std::vector<RunId> runs;
  for (const std::string& handle : handles) {
    auto run = parse_handle(handle);
    if (!run)
      throw Exception(Code::invalid_request,
                      fmt::format("the handle at index {} is not one that a claim gave", runs.size()));
    runs.push_back(*std::move(run));
  }
  return runs;
}

}  // namespace hotrow::job
