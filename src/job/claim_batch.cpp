#include "job/claim_batch.hpp"

#include <algorithm>
#include <utility>

namespace hotrow::job {
namespace {

// A claim takes no further task once its payloads are this large.
constexpr std::size_t most_claimed_bytes = 4U << 20;

}  // namespace

// Running tasks are looked through without a lock, which would get in the way of their renewals and results.
// Few qualify, and only those cost a second round trip.
void ClaimBatch::load(std::span<const TaskClaim* const> claims) {
  struct Demand {
    std::size_t tasks = 0;
    std::vector<std::string> claim_ids;
    std::vector<std::string> reclaimable;
  };
  std::map<std::string, Demand> demands;
  for (const TaskClaim* request : claims) {
    Demand& demand = demands[request->plan->name];
    demand.tasks += request->max;
    demand.claim_ids.push_back(request->claimant.claim_id);
  }
  const auto keep_for = [this](const std::string& job) {
    return [&list = candidates_[job]](StoredTask task) { list.push_back({std::move(task)}); };
  };

  std::vector<std::string> names;
  for (auto& [job, demand] : demands) {
    names.push_back(job);
    table_.select_due(job, demand.tasks, keep_for(job));
    table_.select_reclaimable(job, demand.claim_ids, demand.reclaimable);
  }
  select_jobs(table_.reads(), dialect_, names, jobs_);
  table_.read();
  for (const auto& [job, demand] : demands)
    table_.select(job, demand.reclaimable, sql::Lock::skip, keep_for(job));
  table_.read();

  // A takeover does not queue behind a backlog.
  for (auto& [job, list] : candidates_)
    std::ranges::stable_partition(list, [](const Candidate& each) { return each.task.is_running(); });
}

commit::Verdict<Claimed> ClaimBatch::decide(const TaskClaim& request) {
  const Time now = table_.clock().now;
  const State& state = jobs_[request.plan->name].state;
  std::vector<Candidate>& candidates = candidates_.at(request.plan->name);
  Claimed claimed{.tick_due = state.is_held_by(request.claimant) ? now : due(*request.plan, state),
                  .database_time = table_.clock()};

  for (Candidate& candidate : candidates) {
    if (candidate.task.is_held_by(request.claimant)) offer(candidate, request, claimed);
  }
  const bool yields = request.yields_to_tick && claimed.tick_due.value_or(Time::max()) <= now;
  if (!claimed.runs.empty() || state.paused || yields) return claimed;

  std::size_t bytes = 0;
  for (Candidate& candidate : candidates) {
    if (candidate.is_changed) continue;
    offer(candidate, request, claimed);
    bytes += candidate.task.payload ? candidate.task.payload->size() : 0;
    if (claimed.runs.size() < request.max && bytes < most_claimed_bytes) continue;
    claimed.has_more = !claimed.runs.empty() || claimed.has_more;
    break;
  }
  return claimed;
}

void ClaimBatch::save(sql::Pipeline& pipeline) {
  for (const auto& [job, list] : candidates_) {
    for (const Candidate& candidate : list) {
      if (candidate.is_changed) table_.update(job, candidate.task);
    }
  }
  table_.add_writes_to(pipeline);
}

// A task that fails in place of starting has taken the place of one that was not read.
void ClaimBatch::offer(Candidate& candidate, const TaskClaim& request, Claimed& claimed) {
  StoredTask& task = candidate.task;
  const TaskState before = task.state;
  const bool is_ours = claim(*request.plan, task, claimed.database_time.now, request.claimant);
  if (is_ours) claimed.runs.push_back(context_of(*request.plan, task));
  if (!is_ours && task.state != before) claimed.has_more = true;
  if (is_ours || task.state != before) candidate.is_changed = true;
}

}  // namespace hotrow::job
