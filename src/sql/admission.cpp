#include "sql/admission.hpp"

#include <algorithm>

#include "base/assert.hpp"

namespace hotrow::sql {

std::size_t share_of(WorkKind kind, std::size_t max_connections) {
  switch (kind) {
    case WorkKind::read: return max_connections / 2;
    case WorkKind::batch: return std::max<std::size_t>(max_connections / 4, 4);  // two for one source
    case WorkKind::row_wait: return max_connections / 8;
    case WorkKind::long_work: return max_connections * 3 / 4;
    case WorkKind::probe: break;
  }
  return max_connections;
}

std::optional<Error> Admission::refusal(const Workload& workload, Availability availability) const {
  if (workload.kind == WorkKind::batch || workload.kind == WorkKind::probe) return std::nullopt;
  const auto found = queues_.find({workload.kind, std::string(workload.source)});
  const Queue unused;
  const Queue& queue = found == queues_.end() ? unused : found->second;
  if (workload.kind == WorkKind::row_wait) {
    if (availability == Availability::normal && queue.running < room_for(workload.kind)) return std::nullopt;
    return Error(Code::overloaded, "no connection is free to wait for a row");
  }
  if (queue.waiting.size() + totals(workload.kind).waiting < max_waiting) return std::nullopt;
  return Error(Code::overloaded, "too many queries are waiting");
}

std::optional<Admission::TaskId> Admission::next(Availability availability) const {
  const Queue* first = nullptr;
  for (const auto& [key, queue] : queues_) {
    const WorkKind kind = key.first;
    if (queue.waiting.empty() || queue.running >= room_for(kind)) continue;
    // Long work has connections of its own, so it has no reason to wait for those of the other kinds.
    if (availability == Availability::exhausted && kind != WorkKind::long_work) continue;
    if (kind == WorkKind::probe) return *queue.waiting.begin();
    if (!first || queue.turn < first->turn) first = &queue;
  }
  if (!first) return std::nullopt;
  return *first->waiting.begin();
}

void Admission::add(TaskId task, const Workload& workload) {
  Queue& queue = queues_[{workload.kind, std::string(workload.source)}];
  if (queue.waiting.empty()) queue.turn = ++last_turn_;
  const bool is_new = queue.waiting.insert(task).second;
  HOTROW_ASSERT(is_new);
  ++totals(workload.kind).waiting;
}

void Admission::remove(TaskId task, const Workload& workload) {
  const auto queue = queue_of(workload);
  const bool was_waiting = queue->second.waiting.erase(task) == 1;
  HOTROW_ASSERT(was_waiting);
  --totals(workload.kind).waiting;
  erase_if_unused(queue);
}

void Admission::start(TaskId task, const Workload& workload) {
  Queue& queue = queue_of(workload)->second;
  HOTROW_ASSERT(queue.running < room_for(workload.kind));
  ++queue.running;
  ++totals(workload.kind).running;
  queue.turn = ++last_turn_;
  remove(task, workload);
}

void Admission::finish(const Workload& workload) {
  const auto queue = queue_of(workload);
  HOTROW_ASSERT(queue->second.running > 0);
  --queue->second.running;
  --totals(workload.kind).running;
  erase_if_unused(queue);
}

std::size_t Admission::room_for(WorkKind kind) const {
  std::size_t taken = 0;
  for (const WorkKind other : kinds) {
    const std::size_t reserved = other == kind || other == WorkKind::row_wait ? 0 : 1;
    taken += std::max(totals(other).running, reserved);
  }
  HOTROW_ASSERT(taken <= max_connections_);
  return std::min(share_of(kind, max_connections_) - totals(kind).running, max_connections_ - taken);
}

Admission::Queues::iterator Admission::queue_of(const Workload& workload) {
  const auto queue = queues_.find({workload.kind, std::string(workload.source)});
  HOTROW_ASSERT(queue != queues_.end());
  return queue;
}

void Admission::erase_if_unused(Queues::iterator queue) {
  if (queue->second.waiting.empty() && queue->second.running == 0) queues_.erase(queue);
}

}  // namespace hotrow::sql
