#include "commit/scheduler/row_queues.hpp"

#include <algorithm>

#include "base/assert.hpp"

namespace hotrow::commit {

RowQueues::Handle RowQueues::choose(Postponed verdict, bool needs_all_rows, Deadline now) {
  HOTROW_ASSERT(!verdict.locked.empty());
  RowSet& rows = verdict.needed;
  if (auto row = first_in_long_transaction(verdict.locked, now)) {
    rows = {std::move(*row)};
  } else if (!needs_all_rows) {
    rows = {std::move(verdict.locked.front())};
  }
  const auto queue = find_or_add(std::move(rows), now);
  queue->second.needs_poll = false;
  return queue;
}

void RowQueues::note_free_before(const RowSet& rows, const Row& row, Deadline now) {
  for (auto earlier = rows.begin(); earlier != rows.end() && *earlier != row; ++earlier) {
    const auto queue = queues_.find({*earlier});
    if (queue != queues_.end()) queue->second.note_free(now);
  }
}

void RowQueues::erase_if_unused(Handle queue) {
  if (queue->second.requests.empty() && !queue->second.has_wait) queues_.erase(queue);
}

// A wait for several rows may be slow with only short transactions about, so only a single row can tell.
std::optional<RowQueues::Handle> RowQueues::next_to_wait(bool may_wait_long, Deadline now) {
  const auto is_older = [](Handle a, Handle b) {
    return *a->second.requests.begin() < *b->second.requests.begin();
  };
  const auto is_likelier = [](const Queue& a, const Queue& b) {
    return a.timeouts == b.timeouts ? a.locked_since > b.locked_since : a.timeouts < b.timeouts;
  };
  std::optional<Handle> oldest;
  std::optional<Handle> likeliest;
  for (auto next = queues_.begin(); next != queues_.end(); ++next) {
    const auto& [rows, queue] = *next;
    if (queue.has_wait || queue.needs_poll) continue;
    if (rows.size() == 1 && queue.is_in_long_transaction(now)) {
      if (may_wait_long && (!likeliest || is_likelier(queue, (*likeliest)->second))) likeliest = next;
    } else if ((!oldest || is_older(next, *oldest)) && !first_in_long_transaction(rows, now)) {
      oldest = next;
    }
  }
  return likeliest && (!oldest || is_older(*likeliest, *oldest)) ? likeliest : oldest;
}

std::vector<RowQueues::Handle> RowQueues::covered_by(Handle queue) {
  const RowSet& rows = queue->first;
  std::vector<Handle> covered;
  if (rows.size() == 1) return covered;
  const std::set<Row> locked(rows.begin(), rows.end());
  const auto is_locked = [&](const Row& row) { return locked.contains(row); };
  for (const Row& first : rows) {
    for (auto other = queues_.lower_bound({first}); other != queues_.end() && other->first.front() == first;
         ++other) {
      if (other != queue && std::ranges::all_of(other->first, is_locked)) covered.push_back(other);
    }
  }
  return covered;
}

void RowQueues::poll(const std::function<bool(const Queue&)>& take) {
  auto next = queues_.upper_bound(last_polled_);
  std::optional<Handle> last;
  for (std::size_t left = queues_.size(); left > 0; --left, ++next) {
    if (next == queues_.end()) next = queues_.begin();
    if (next->second.has_wait) continue;
    const bool has_room = take(next->second);
    if (has_room || !last) last = next;
    if (!has_room) break;
  }
  if (last) last_polled_ = (*last)->first;
}

RowQueues::Handle RowQueues::find_or_add(RowSet rows, Deadline now) {
  return queues_.try_emplace(std::move(rows), Queue{.locked_since = now}).first;
}

std::optional<Row> RowQueues::first_in_long_transaction(const RowSet& rows, Deadline now) const {
  for (const Row& row : rows) {
    const auto queue = queues_.find({row});
    if (queue != queues_.end() && queue->second.is_in_long_transaction(now)) return row;
  }
  return std::nullopt;
}

}  // namespace hotrow::commit
