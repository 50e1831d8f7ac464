#pragma once

#include <atomic>
#include <memory>
#include <stop_token>
#include <unordered_map>

#include "lock/store.hpp"
#include "lock/timer_queue.hpp"

namespace hotrow::lock {

// The state behind a Lease. Any thread may read it.
struct LeaseState {
  // Signals the loss if its time has come, since after a pause the caller may run before the loop does.
  bool is_held();

  const Handles handles;
  const Duration lease;
  std::atomic<Deadline> safe_until;
  std::atomic<bool> is_released = false;
  std::stop_source loss;
};

// Renews leases, and tells holders of loss by our own clock. For the loop only.
class Watchdog {
 public:
  Watchdog(Context context, Scope& scope, Store& store, TimerQueue& timer_queue)
      : context_(context), scope_(scope), store_(store), timer_queue_(timer_queue) {}

  // Takes charge of a grant until it is released or lost. After close() it is lost from the start.
  std::shared_ptr<LeaseState> watch(Grant grant, const LockOptions& options);
  // As Lease::renew() and Lease::release().
  Call<void> renew(std::shared_ptr<LeaseState> state);
  Call<void> release(std::shared_ptr<LeaseState> state);
  // Every holder is told of loss. Its lock is left to lapse, since it may still be at work.
  void close();

 private:
  struct Timers {
    Timers(Watchdog& watchdog, const std::shared_ptr<LeaseState>& state);

    std::optional<Deadline> fixed_end;  // of a fixed lease
    TimerQueue::Timer renewal;
    TimerQueue::Timer expiry;
  };

  Call<void> refresh(std::shared_ptr<LeaseState> state);
  void set_timers(const std::shared_ptr<LeaseState>& state, const Grant& grant);
  void signal_loss(std::shared_ptr<LeaseState> state);

  Context context_;
  Scope& scope_;
  Store& store_;
  TimerQueue& timer_queue_;
  std::unordered_map<std::shared_ptr<LeaseState>, Timers> watched_;
  bool is_closed_ = false;
};

}  // namespace hotrow::lock
