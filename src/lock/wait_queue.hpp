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
  Ticket ticket;
  Deadline until;
  Promise<Grant> promise;
  std::optional<Offer> offer;
  std::optional<std::list<Waiter*>::iterator> place;  // in its line, once Redis has queued it
  bool may_have_left_traces = false;
  bool is_cancelled = false;
  bool is_due = false;
  Signal woken;
};

// This client's waiters for one lock, oldest first. Only the first looks at the lock from time to time, which
// keeps all their places, so the load on Redis does not grow with their number. For the loop only.
class WaitQueue {
 public:
  WaitQueue(TimerQueue& agenda, const bool& hears_offers);

  // Takes note of an answer, and lets the waiter in if it is new.
  void note(Waiter& waiter, const Queued& queued);
  void note_failure(const Waiter& waiter);
  void remove(Waiter& waiter);
  bool is_empty() const { return waiters_.empty(); }

  void look_now();
  // For a Java holder, who knows nothing of our queue.
  void listen_to_redisson(redis::Client& redis, const std::vector<std::string>& channels);

  // The offer as a grant by our own clock, if enough of it is left to be claimed in good time.
  std::optional<Grant> accept(const Waiter& waiter, const Offer& offer) const;

 private:
  void look_in(Duration pause);
  Duration usual_pause();

  const bool& hears_offers_;
  bool hears_redisson_ = true;
  std::list<Waiter*> waiters_;
  Queued latest_;
  bool is_look_due_ = false;
  Backoff backoff_;
  TimerQueue::Timer look_;
  std::vector<redis::Subscription> subscriptions_;
};

}  // namespace hotrow::lock
