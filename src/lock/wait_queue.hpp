#pragma once

#include <list>
#include <optional>

#include "lock/store.hpp"
#include "lock/timer_queue.hpp"

namespace hotrow::lock {

// What a release tells the waiter whom it has passed the lock to.
struct Offer {
  std::int64_t token = 0;
  Time until;  // by the server's clock
};

// An acquire that is under way.
struct Waiter {
  // Makes it ask Redis again, now or as soon as it has its present answer.
  void wake() {
    is_due = true;
    woken.notify();
  }

  Request request;
  Requester requester;
  Deadline until;
  Promise<Grant> promise;
  std::optional<Offer> offer;
  std::optional<std::list<Waiter*>::iterator> place;  // in its queue, once Redis has queued it
  bool needs_withdraw = false;
  bool is_cancelled = false;
  bool is_due = false;
  Signal woken;
};

// This client's waiters for one lock, oldest first. Only the first polls the lock, which
// keeps all their places, so the load on Redis does not grow with their number. For the loop only.
class WaitQueue {
 public:
  WaitQueue(TimerQueue& timer_queue, const bool& is_inbox_subscribed);

  // Redis has queued the waiter, or kept its place. A new waiter joins the end.
  void on_queued(Waiter& waiter, const Queued& queued);
  // A queued waiter got no answer, so the next poll is scheduled here.
  void on_failure(const Waiter& waiter);
  // Takes out a waiter, which must be in the queue. If it was the first, the next takes over the polling.
  void remove(Waiter& waiter);
  bool is_empty() const { return waiters_.empty(); }

  // Has the first waiter ask Redis again.
  void poll_now();
  // For a Java holder, who knows nothing of our queue.
  void listen_to_redisson(redis::Client& redis, const std::vector<std::string>& channels);

  // The offer as a grant by our own clock, if enough of it is left to be claimed in good time.
  std::optional<Grant> accept(const Waiter& waiter, const Offer& offer) const;

 private:
  void poll_in(Duration pause);
  Duration poll_interval();

  const bool& is_inbox_subscribed_;
  bool is_redisson_subscribed_ = true;
  std::list<Waiter*> waiters_;
  Queued latest_;
  bool is_poll_due_ = false;
  Backoff backoff_;
  TimerQueue::Timer poll_timer_;
  std::vector<redis::Subscription> subscriptions_;
};

}  // namespace hotrow::lock
