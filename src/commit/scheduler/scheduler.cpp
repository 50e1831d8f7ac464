#include "commit/scheduler/scheduler.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/assert.hpp"

namespace hotrow::commit {
namespace {

constexpr std::array all_lanes{Lane::normal, Lane::large, Lane::isolated, Lane::blocked, Lane::background};

Error late_for_rows(const RowSet& rows, const std::string& holder) {
  return {
      Code::unavailable,
      fmt::format("the deadline passed while waiting for the row {} of {}{}, which {} has locked. The usual "
                  "cause is the caller's own open transaction, as after it inserts a row with a foreign key "
                  "to this one: call hotrow before that transaction, or after its commit",
                  key_within(rows.front().key), rows.front().table, rows.size() > 1 ? " or a later one" : "",
                  holder.empty() ? "another transaction" : holder)};
}

}  // namespace

// Takes requests for as long as the batch's limit and each request's own allow.
class Scheduler::BatchBuilder {
 public:
  bool add(const Request& request) {
    const std::size_t max_size = std::min(max_size_, request.retry.max_batch);
    if (!ids.empty() && (ids.size() >= max_size || (weight_ + request.weight).exceeds(batch_limit)))
      return false;
    ids.push_back(request.id);
    weight_ = weight_ + request.weight;
    max_size_ = max_size;
    return true;
  }

  std::vector<RequestId> ids;

 private:
  Weight weight_;
  std::size_t max_size_ = Retry().max_batch;
};

std::vector<Action> Scheduler::step(Event event, Deadline now) {
  HOTROW_ASSERT(now >= now_);
  now_ = now;
  std::visit([this](auto& which) { on(which); }, event);
  refuse_late();
  start_waits();
  start_batch();
  return std::exchange(actions_, {});
}

Deadline Scheduler::next_timer() const {
  Deadline next = by_deadline_.empty() ? Deadline::max() : by_deadline_.begin()->first;
  if (has_batch_) return next;
  for (const Lane lane : all_lanes) next = std::min(next, std::max(ready_at(lane), no_batch_before_));
  return next;
}

// Events.

void Scheduler::on(const Arrived& arrived) {
  for (const Arrival& arrival : arrived.requests) {
    HOTROW_ASSERT(arrival.lane != Lane::isolated && arrival.lane != Lane::blocked);
    LaneState& lane = of(arrival.lane);
    if ((lane.admitted + arrival.weight).exceeds(queue_limit)) {
      lane.is_full = lane.admitted.rows > 0;
      actions_.emplace_back(Refuse{arrival.id, {Code::overloaded, "too many requests are waiting"}});
    } else {
      const bool is_new = requests_.try_emplace(arrival.id, Request{arrival}).second;
      HOTROW_ASSERT(is_new);
      by_deadline_.emplace_hint(by_deadline_.end(), arrival.deadline, arrival.id);
      lane.queue.insert(lane.queue.end(), arrival.id);
      lane.admitted = lane.admitted + arrival.weight;
    }
  }
}

void Scheduler::on(Committed& committed) {
  const Transaction transaction = end(committed.transaction);
  auto postponed = committed.postponed.begin();
  Deliver answered;
  for (const RequestId id : transaction.requests) {
    const bool is_postponed = postponed != committed.postponed.end() && postponed->first == id;
    Postponed* verdict = is_postponed ? &(postponed++)->second : nullptr;
    Request* request = find(id);
    if (!request) continue;
    request->retry.was_lost = false;
    if (!verdict) {
      if (request->row_queue) (*request->row_queue)->second.note_free(now_);
      answered.requests.push_back(id);
      forget(*request);
    } else if (verdict->locked.empty()) {
      requeue(*request);
    } else if (set_aside(*request)) {
      request->needs_all_rows = request->needs_all_rows || transaction.waits_for;
      block(*request, row_queues_.choose(std::move(*verdict), request->needs_all_rows, now_));
    }
  }
  HOTROW_ASSERT(postponed == committed.postponed.end());
  if (transaction.lane == Lane::normal && !of(Lane::normal).admitted.exceeds(batch_limit))
    no_batch_before_ = now_ + pause_after(committed.source_wait);
  if (transaction.waits_for) end_wait(*transaction.waits_for);
  if (answered.requests.empty()) return;
  // Polls go on without a pause for as long as requests get through.
  if (!transaction.waits_for && transaction.lane == Lane::blocked) of(Lane::blocked).not_before = now_;
  actions_.emplace_back(std::move(answered));
}

void Scheduler::on(const Failed& failed) {
  const Transaction transaction = end(failed.transaction);
  for (const RequestId id : transaction.requests) {
    Request* request = find(id);
    if (!request) continue;
    switch (request->retry.after(failed, transaction.requests.size(), request->deadline, now_)) {
      case Retry::Next::refuse: refuse(*request, failed.error); break;
      case Retry::Next::requeue: requeue(*request); break;
      case Retry::Next::isolate: isolate(*request); break;
    }
  }
  if (transaction.waits_for) end_wait(*transaction.waits_for);
}

void Scheduler::on(const RowsLocked& locked) {
  Transaction& transaction = transactions_.at(locked.transaction);
  const RowQueues::Handle own = transaction.waits_for.value();
  std::vector<RowQueues::Handle> queues = row_queues_.covered_by(own);
  queues.insert(queues.begin(), own);
  BatchBuilder batch;
  for (const auto queue : queues) {
    queue->second.note_free(now_);
    fill(batch, queue->second.requests);
  }
  run(locked.transaction, transaction, std::move(batch.ids));
}

// A wait for several rows that has run out leaves its requests to wait for that row alone. If it was only a
// long queue of short transactions, their next wait for all rows is more patient.
void Scheduler::on(const WaitFailed& failed) {
  const RowQueues::Handle queue = end(failed.transaction).waits_for.value();
  if (!failed.had_connection) no_waits_before_ = now_ + poll_interval;
  if (failed.timed_out_on) ++queue->second.timeouts;
  if (failed.timed_out_on && queue->first.size() > 1) {
    const auto row = row_queues_.find_or_add({*failed.timed_out_on}, now_);
    ++row->second.timeouts;
    row_queues_.note_free_before(queue->first, *failed.timed_out_on, now_);
    for (const RequestId id : std::set(queue->second.requests)) {
      Request& request = requests_.at(id);
      request.later_limit = std::min(2 * request.later_limit, long_wait);
      if (request.state == State::blocked) block(request, row);
    }
    row_queues_.erase_if_unused(row);
  }
  queue->second.has_wait = false;
  queue->second.needs_poll = true;
  row_queues_.erase_if_unused(queue);
}

// The wait may have ended since the driver asked.
void Scheduler::on(const HolderFound& found) {
  const auto transaction = transactions_.find(found.transaction);
  if (transaction != transactions_.end()) transaction->second.waits_for.value()->second.holder = found.holder;
}

// What follows every event.

void Scheduler::refuse_late() {
  while (!by_deadline_.empty() && by_deadline_.begin()->first <= now_) {
    Request& request = requests_.at(by_deadline_.begin()->second);
    Error error(Code::unavailable, "the deadline passed while the database was busy");
    if (request.row_queue) {
      error = late_for_rows((*request.row_queue)->first, (*request.row_queue)->second.holder);
    } else if (request.is_set_aside) {
      error.detail = "the deadline passed while another transaction had locked a row that the request needs";
    }
    if (request.is_set_aside) error.cause = Error::Cause::row_locked;
    if (request.is_set_aside && now_ >= no_warning_before_) {
      no_warning_before_ = now_ + std::chrono::seconds(1);
      actions_.emplace_back(Warn{error.detail});
    }
    refuse(request, std::move(error));
  }
}

void Scheduler::start_waits() {
  while (may_start_wait_ && waits_ < max_waits && now_ >= no_waits_before_) {
    const bool waits_long = long_waits_ < max_long_waits;
    const auto next = row_queues_.next_to_wait(waits_long, now_);
    may_start_wait_ = next.has_value();
    if (!next) return;
    auto& [rows, queue] = **next;
    queue.has_wait = true;
    ++waits_;
    long_waits_ += waits_long ? 1 : 0;
    transactions_[++last_transaction_] = {.waits_for = next, .waits_long = waits_long, .started = now_};
    actions_.emplace_back(WaitForRows{.transaction = last_transaction_,
                                      .rows = rows,
                                      .first_limit = waits_long ? long_wait : short_wait,
                                      .later_limit = requests_.at(*queue.requests.begin()).later_limit,
                                      .until = requests_.at(*queue.requests.rbegin()).deadline});
  }
}

// Of the lanes that are ready, the one that has used the least time goes next.
void Scheduler::start_batch() {
  while (!has_batch_ && now_ >= no_batch_before_) {
    std::optional<Lane> next;
    for (const Lane lane : all_lanes) {
      if (ready_at(lane) > now_) continue;
      of(lane).time_used = std::max(of(lane).time_used, time_used_);
      if (!next || of(lane).time_used < of(*next).time_used) next = lane;
    }
    if (!next) return;
    BatchBuilder batch;
    fill(batch, *next);
    if (batch.ids.empty()) continue;  // a poll found all of its requests in flight
    time_used_ = of(*next).time_used;
    has_batch_ = true;
    ++last_transaction_;
    run(last_transaction_, transactions_[last_transaction_] = {.lane = *next, .started = now_},
        std::move(batch.ids));
  }
}

Deadline Scheduler::ready_at(Lane lane) const {
  if (lane == Lane::isolated) return isolated_.empty() ? Deadline::max() : isolated_.begin()->first;
  const bool has_requests = lane == Lane::blocked ? row_queues_.size() > waits_ : !of(lane).queue.empty();
  return has_requests ? of(lane).not_before : Deadline::max();
}

void Scheduler::fill(BatchBuilder& batch, Lane lane) {
  if (lane == Lane::isolated) {
    for (const auto& [not_before, id] : isolated_) {
      if (not_before > now_ || !batch.add(requests_.at(id))) break;
    }
  } else if (lane == Lane::blocked) {
    of(lane).not_before = now_ + poll_interval;
    row_queues_.poll([&](const RowQueues::Queue& queue) { return fill(batch, queue.requests); });
  } else {
    fill(batch, of(lane).queue);
  }
}

// Returns whether the batch had room for all that are not in flight.
bool Scheduler::fill(BatchBuilder& batch, const std::set<RequestId>& ids) {
  return std::ranges::all_of(ids, [&](RequestId id) {
    const Request& request = requests_.at(id);
    return request.state == State::in_flight || batch.add(request);
  });
}

void Scheduler::run(TransactionId id, Transaction& transaction, std::vector<RequestId> ids) {
  Deadline first_deadline = ids.empty() ? now_ : Deadline::max();
  for (const RequestId request_id : ids) {
    Request& request = requests_.at(request_id);
    HOTROW_ASSERT(request.state != State::in_flight);
    leave_state(request);
    request.state = State::in_flight;
    first_deadline = std::min(first_deadline, request.deadline);
  }
  transaction.requests = ids;
  actions_.emplace_back(RunBatch{.transaction = id,
                                 .requests = std::move(ids),
                                 .batch_deadline = std::max(first_deadline, now_ + shortest_batch_timeout),
                                 .lane = transaction.lane,
                                 .has_rows = transaction.waits_for.has_value()});
}

Scheduler::Transaction Scheduler::end(TransactionId id) {
  auto node = transactions_.extract(id);
  HOTROW_ASSERT(!node.empty());
  Transaction& transaction = node.mapped();
  if (transaction.waits_for) {
    --waits_;
    long_waits_ -= transaction.waits_long ? 1 : 0;
    may_start_wait_ = true;
    return std::move(transaction);
  }
  has_batch_ = false;
  const Clock::duration time = now_ - transaction.started;
  of(transaction.lane).time_used += time;
  // The pause lets other instances' batches in, whose lanes this scheduler cannot see.
  if (transaction.lane == Lane::background) of(Lane::background).not_before = now_ + time / 16;
  return std::move(transaction);
}

// The requests that did not fit go back to their lanes. A series of waits that kept the rows would have the
// ordinary batches find them locked for ever.
void Scheduler::end_wait(RowQueues::Handle queue) {
  for (const RequestId id : std::set(queue->second.requests)) {
    if (Request& request = requests_.at(id); request.state == State::blocked) requeue(request);
  }
  queue->second.has_wait = false;
  row_queues_.erase_if_unused(queue);
}

// The changes of state.

void Scheduler::requeue(Request& request) {
  leave_state(request);
  leave_row_queue(request);
  request.state = State::queued;
  of(request.lane).queue.insert(request.id);
}

void Scheduler::block(Request& request, RowQueues::Handle queue) {
  leave_state(request);
  if (request.row_queue != queue) leave_row_queue(request);
  request.state = State::blocked;
  request.row_queue = queue;
  queue->second.requests.insert(request.id);
  may_start_wait_ = true;
}

void Scheduler::isolate(Request& request) {
  HOTROW_ASSERT(request.state == State::in_flight);
  if (!set_aside(request)) return;
  leave_row_queue(request);
  request.state = State::isolated;
  isolated_.emplace(request.retry.not_before, request.id);
}

void Scheduler::refuse(Request& request, Error error) {
  actions_.emplace_back(Refuse{request.id, std::move(error)});
  forget(request);
}

void Scheduler::forget(Request& request) {
  leave_state(request);
  leave_row_queue(request);
  LaneState& lane = of(request.lane);
  Weight& total = request.is_set_aside ? lane.set_aside : lane.admitted;
  total = total - request.weight;
  lane.is_full = lane.is_full && request.is_set_aside;
  const RequestId id = request.id;
  by_deadline_.erase({request.deadline, id});
  requests_.erase(id);
}

// A blocked request keeps its place in its row queue until it goes elsewhere or is done.
void Scheduler::leave_state(Request& request) {
  if (request.state == State::queued) of(request.lane).queue.erase(request.id);
  if (request.state == State::isolated) isolated_.erase({request.retry.not_before, request.id});
}

void Scheduler::leave_row_queue(Request& request) {
  const auto queue = std::exchange(request.row_queue, std::nullopt);
  if (!queue) return;
  (*queue)->second.requests.erase(request.id);
  row_queues_.erase_if_unused(*queue);
}

// Makes room in the request's lane, so that requests which wait for locks keep no others out. Returns false
// if it has refused the request.
bool Scheduler::set_aside(Request& request) {
  if (request.is_set_aside) return true;
  LaneState& lane = of(request.lane);
  if ((lane.set_aside + request.weight).exceeds(queue_limit)) {
    refuse(request, {Code::overloaded, "too many requests are waiting for locked rows"});
    return false;
  }
  request.is_set_aside = true;
  lane.admitted = lane.admitted - request.weight;
  lane.set_aside = lane.set_aside + request.weight;
  lane.is_full = false;
  return true;
}

Scheduler::Request* Scheduler::find(RequestId id) {
  const auto found = requests_.find(id);
  return found == requests_.end() ? nullptr : &found->second;
}

}  // namespace hotrow::commit
