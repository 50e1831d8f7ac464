#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <unordered_map>

#include "base/alarm.hpp"
#include "base/context.hpp"
#include "base/metrics.hpp"
#include "base/scope.hpp"
#include "commit/scheduler/scheduler.hpp"
#include "commit/transaction.hpp"
#include "commit/trouble.hpp"

namespace hotrow::commit {

// Runs a Scheduler on the loop: it tells the scheduler what has happened, and carries out its actions. It
// decides nothing itself.
class Driver {
 public:
  Driver(Context context, Feature feature);

  // From any thread. The request is answered once, by its deadline.
  void submit(std::shared_ptr<PendingRequest> request);
  // From any thread: whether a request has found no room in the lane, and no room has been made since.
  bool is_full(Lane lane) const { return is_full_.at(static_cast<std::size_t>(lane)); }
  // From any thread. Refuses new requests, and ends once all others are answered.
  Call<void> close();

  // On the loop. Ends once every request that the lane has now has been given to a batch, or answered.
  Call<void> until_started(Lane lane);
  // On the loop.
  const Batching& batching();

 private:
  struct Batch {
    RunBatch action;
    PendingRequests pending;
  };

  void read_inbox();
  bool is_inbox_empty();
  void handle(Event event);

  void perform(RunBatch& action);
  void perform(WaitForRows& action);
  void perform(const Deliver& action);
  void perform(Refuse& action);
  void perform(const Warn& action) const;

  void time_outcome(const Batch& batch, const Event& outcome);
  void note_longest_wait(Deadline now);

  Call<void> run_batch(Batch batch);
  Call<void> wait_for_rows(WaitForRows wait);
  Batch batch_for_rows(TransactionId transaction);
  Call<void> find_holder(TransactionId transaction, std::shared_ptr<std::atomic<std::int64_t>> session,
                         std::stop_token wait_ended);

  const Context context_;
  TransactionRunner runner_;

  std::mutex mutex_;  // for the next three
  PendingRequests inbox_;
  Weight inbox_weight_;
  bool is_closed_ = false;
  std::array<std::atomic<bool>, lane_count> is_full_{};

  // The rest is the loop's.
  Scheduler scheduler_;
  std::deque<Event> events_;  // an action may cause the next event at once
  std::unordered_map<RequestId, std::shared_ptr<PendingRequest>> pending_;
  RequestId last_request_ = 0;
  std::map<TransactionId, std::shared_ptr<std::promise<Batch>>> with_rows_;  // those that await their batch
  Batching batching_;
  TroubleTracker trouble_;
  std::string holder_;  // of a row that a wait is waiting for, once that is known
  Signal stepped_;
  Alarm alarm_;
  Scope scope_;
};

}  // namespace hotrow::commit
