#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "commit/scheduler/policy.hpp"
#include "commit/scheduler/protocol.hpp"
#include "commit/scheduler/row_queues.hpp"

namespace hotrow::commit {

// Decides which requests share which transaction, and when each is answered. It is pure: it has no socket, no
// thread and no clock, so the same events give the same actions. docs/architecture.md has its state diagram.
//
// One batch runs at a time, and never waits for a row. No timer holds a batch back unless other instances are
// ahead of it, so a lone request waits for nobody, and batches grow with contention. Beside the batch a few
// transactions wait for locked rows, and each then runs a batch of the requests that need them.
//
// Every request gets one Deliver or one Refuse, at the latest in the first step at or after its deadline.
class Scheduler {
 public:
  // `now` never decreases.
  [[nodiscard]] std::vector<Action> step(Event event, Deadline now);

  // When the scheduler needs a step, if no other event comes first.
  Deadline next_timer() const;
  // Whether it has neither requests nor transactions.
  bool is_idle() const { return requests_.empty() && transactions_.empty(); }
  // How many requests wait for the next batches of one of the lanes in which requests arrive.
  std::size_t queued(Lane lane) const { return of(lane).queue.size(); }
  // Whether a request has found no room in the lane, and no room has been made since.
  bool is_full(Lane lane) const { return of(lane).is_full; }

 private:
  // A request that is done has no state: the scheduler forgets it.
  enum class State {
    queued,     // in its lane, for the next batches, which are smaller if its last one has failed
    in_flight,  // in a batch, which has decided it if it has claimed its PendingRequest
    blocked,   // in a row queue, with or without a wait, since another transaction has locked one of its rows
    isolated,  // apart from new requests, since a write of its batch met a lock
  };

  // Its `lane` is always the one in which it arrived.
  struct Request : Arrival {
    State state = State::queued;
    Retry retry;
    bool is_set_aside = false;  // it has been blocked or isolated, and counts against that limit
    bool needs_all_rows = false;
    std::chrono::seconds later_limit = short_wait;
    std::optional<RowQueues::Handle> row_queue;  // while it is blocked, and in flight from there
  };

  struct Transaction {
    std::optional<RowQueues::Handle> waits_for;  // none for the one batch that began without a wait
    bool waits_long = false;
    Lane lane = Lane::blocked;  // from which it has its requests
    Deadline started;
    std::vector<RequestId> requests;
  };

  struct LaneState {
    std::set<RequestId> queue;
    Weight admitted;   // its requests that have not been set aside
    Weight set_aside;  // and the others
    bool is_full = false;
    Clock::duration time_used{};
    Deadline not_before;
  };

  class BatchBuilder;

  void on(const Arrived& arrived);
  void on(Committed& committed);
  void on(const Failed& failed);
  void on(const RowsLocked& locked);
  void on(const WaitFailed& failed);
  void on(const HolderFound& found);
  void on(TimePassed /*event*/) {}

  void refuse_late();
  void start_waits();
  void start_batch();
  Deadline ready_at(Lane lane) const;
  void fill(BatchBuilder& batch, Lane lane);
  bool fill(BatchBuilder& batch, const std::set<RequestId>& ids);
  void run(TransactionId id, Transaction& transaction, std::vector<RequestId> ids);
  Transaction end(TransactionId id);
  void end_wait(RowQueues::Handle queue);

  // The changes of state.
  void requeue(Request& request);
  void block(Request& request, RowQueues::Handle queue);
  void isolate(Request& request);
  void refuse(Request& request, Error error);
  void forget(Request& request);
  void leave_state(Request& request);
  void leave_row_queue(Request& request);
  bool set_aside(Request& request);

  Request* find(RequestId id);
  LaneState& of(Lane lane) { return lanes_.at(static_cast<std::size_t>(lane)); }
  const LaneState& of(Lane lane) const { return lanes_.at(static_cast<std::size_t>(lane)); }

  Deadline now_;
  std::vector<Action> actions_;  // of this step

  std::unordered_map<RequestId, Request> requests_;
  std::set<std::pair<Deadline, RequestId>> by_deadline_;
  std::array<LaneState, lane_count> lanes_;
  Clock::duration time_used_{};  // the least that a lane counts as having used, so idle lanes save up nothing
  std::set<std::pair<Deadline, RequestId>> isolated_;  // by Retry::not_before
  RowQueues row_queues_;

  std::map<TransactionId, Transaction> transactions_;
  TransactionId last_transaction_ = 0;
  bool has_batch_ = false;
  std::size_t waits_ = 0;
  std::size_t long_waits_ = 0;
  bool may_start_wait_ = false;  // false only if a search of the row queues would find nothing
  Deadline no_batch_before_;     // of any lane, so that the pause gives no lane's turn away
  Deadline no_waits_before_;
  Deadline no_warning_before_;
};

}  // namespace hotrow::commit
