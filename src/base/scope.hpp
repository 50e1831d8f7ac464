#pragma once

#include <algorithm>
#include <stop_token>
#include <tuple>

#include "base/loop.hpp"

namespace hotrow {

// Work on the loop, so that all of it can be ended and waited for. Call its methods on the loop, unless they
// say otherwise.
class Scope {
 public:
  explicit Scope(Loop& loop) : loop_(loop) {}

  Loop& loop() const { return loop_; }
  // Whether close() has begun. Work must then end soon, since close() waits for it.
  bool is_closing() const { return stop_.stop_requested(); }
  // A token that is stopped when close() begins.
  std::stop_token closing() const { return stop_.get_token(); }
  // Ends early, as `cancelled`, on closing.
  Call<void> sleep(Clock::duration time) const { return loop_.sleep(time, closing()); }

  // close() waits for what has begun.
  void begin() { ++running_; }
  // Call it once for each begin().
  void end() {
    if (--running_ == 0) idle_.notify();
  }
  // Makes close() wait for `work`, which must settle on the loop. Its result is dropped, so it must report
  // its own failures.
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

  // Returns the pause to take now: 0, 2 ms, 4 ms and so on, up to the longest.
  Duration next() { return std::exchange(pause_, std::clamp(2 * pause_, Duration(2), longest_)); }
  // Starts again from no pause, as after a success.
  void reset() { pause_ = {}; }

 private:
  Duration longest_;
  Duration pause_{};
};

}  // namespace hotrow
