#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <unordered_map>

#include "lock/wait_queue.hpp"

namespace hotrow::lock {

// Runs each acquire to its end: a grant, or an error with the request withdrawn from Redis.
class Acquirer {
 public:
  Acquirer(Context context, Scope& scope, Store& store, TimerQueue& timer_queue);

  // From any thread. It fails as Store::acquire() refuses, or as `unavailable`, `overloaded` or `cancelled`.
  Call<Grant> acquire(std::string name, Request request);
  // On the loop. Every acquire ends as `unavailable`, now and from now on.
  void close();

 private:
  Call<void> run(std::shared_ptr<Waiter> waiter, std::stop_token cancelled);
  Call<Grant> wait_for_grant(Waiter& waiter);
  void on_queued(Waiter& waiter, const Queued& queued);
  std::optional<Grant> take_offer(Waiter& waiter);
  void remove_waiter(Waiter& waiter);
  void on_message(const redis::Notice& notice);

  Context context_;
  Scope& scope_;
  Store& store_;
  TimerQueue& timer_queue_;
  const std::string client_id_;
  std::unordered_map<std::string_view, Waiter*> waiters_;  // by owner
  std::unordered_map<std::string, WaitQueue> queues_;      // by name
  std::optional<redis::Subscription> inbox_;               // from the first wait on
  bool is_inbox_subscribed_ = false;
  bool is_closed_ = false;
};

// What every call gets once the client is closing.
Error closing_error();
// Whatever a script that got no reply has granted is withdrawn, so for the caller nothing has happened.
Error as_not_granted(Error error);
// Answers a caller that gets nothing, unless the withdrawal of its request ends in a moment and answers
// first.
void fail_soon(Loop& loop, const Promise<Grant>& promise, Error error);

}  // namespace hotrow::lock
