#pragma once

#include <functional>
#include <stop_token>

#include "base/loop.hpp"

namespace hotrow {

// One timer for many deadlines. It rings at the earliest, and its owner then sets it for those that remain.
class Alarm {
 public:
  Alarm(Loop& loop, std::function<void()> ring) : loop_(loop), ring_(std::move(ring)) {}
  Alarm(const Alarm&) = delete;
  ~Alarm() { disable(); }

  // For good, so that it may then be destroyed on any thread.
  void disable() {
    set_for_ = Deadline::min();
    stop_.request_stop();
  }

  // Makes it ring at `deadline`, unless it is already set for an earlier time. Call it on the loop.
  void ring_by(Deadline deadline) {
    if (deadline >= set_for_) return;
    set_for_ = deadline;
    std::exchange(stop_, {}).request_stop();
    loop_.sleep(deadline - Clock::now(), stop_.get_token())
        .then([this, stop = stop_.get_token(), ring = ring_](const Result<void>&) {
          if (stop.stop_requested()) return;
          set_for_ = Deadline::max();
          ring();
        });
  }

 private:
  Loop& loop_;
  std::function<void()> ring_;
  Deadline set_for_ = Deadline::max();
  std::stop_source stop_;
};

}  // namespace hotrow
