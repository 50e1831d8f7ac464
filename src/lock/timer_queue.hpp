#pragma once

#include <functional>
#include <map>

#include "base/alarm.hpp"

namespace hotrow::lock {

// Many timers on one of the system's. Most are cancelled long before they are due, and here that is cheap.
// For the loop only.
class TimerQueue {
 public:
  // Calls its action at the time last set, unless it is cleared or destroyed first.
  class Timer {
   public:
    Timer(TimerQueue& timer_queue, std::function<void()> action)
        : timer_queue_(timer_queue), action_(std::move(action)) {}
    Timer(const Timer&) = delete;
    ~Timer() { clear(); }

    // Replaces any time that was set before.
    void set(Deadline time) {
      clear();
      place_ = timer_queue_.timers_.emplace(time, this);
      timer_queue_.alarm_.ring_by(time);
    }
    void clear() {
      if (place_) timer_queue_.timers_.erase(*std::exchange(place_, std::nullopt));
    }

   private:
    friend class TimerQueue;

    TimerQueue& timer_queue_;
    std::function<void()> action_;
    std::optional<std::multimap<Deadline, Timer*>::iterator> place_;
  };

  explicit TimerQueue(Loop& loop) : alarm_(loop, [this] { ring(); }) {}

 private:
  void ring() {
    for (const auto now = Clock::now(); !timers_.empty() && timers_.begin()->first <= now;) {
      Timer& timer = *timers_.begin()->second;
      timer.clear();
      const auto action = timer.action_;  // it may destroy its timer
      action();
    }
    if (!timers_.empty()) alarm_.ring_by(timers_.begin()->first);
  }

  std::multimap<Deadline, Timer*> timers_;
  Alarm alarm_;
};

}  // namespace hotrow::lock
