#pragma once

#include <algorithm>
#include <stop_token>
#include <tuple>

#include "base/loop.hpp"

namespace hotrow {

// Work on the loop, so that all of it can be ended and waited for.
class Scope {
 public:
  explicit Scope(Loop& loop) : loop_(loop) {}

  Loop& loop() const { return loop_; }
  bool is_closing() const { return stop_.stop_requested(); }
  std::stop_token closing() const { return stop_.get_token(); }
  // Ends early, as `cancelled`, on closing.
  Call<void> sleep(Clock::duration time) const { return loop_.sleep(time, closing()); }

  // close() waits for what has begun.
  void begin() { ++running_; }
  void end() {
    if (--running_ == 0) idle_.notify();
  }
  void spawn(Call<void> work) {
    begin();
    work.then([this](const Result<void>&) { end(); });
  }

  // From any thread.
  Call<void> close() {
    co_await loop_.enter();
    stop_.request_stop();
    if (running_ > 0) std::ignore = co_await idle_.wait();
    co_await loop_.yield();  // out of the stack of whatever ended last
    co_return done;
  }

 private:
  Loop& loop_;
  std::stop_source stop_;
  std::size_t running_ = 0;
  Signal idle_;
};

// Pauses that start at nothing and double.
class Backoff {
 public:
  explicit Backoff(Duration longest) : longest_(longest) {}

  Duration next() { return std::exchange(pause_, std::clamp(2 * pause_, Duration(2), longest_)); }
  void reset() { pause_ = {}; }

 private:
  Duration longest_;
  Duration pause_{};
};

}  // namespace hotrow
