#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>

#include "base/assert.hpp"
#include "base/async.hpp"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): the name is Asio's
}

namespace hotrow {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

// The one thread on which a client's sockets, timers and coroutines run, so that their state needs no locks.
// Its methods may be called from any thread.
class Loop {
 public:
  struct EnterAwaiter {
    bool await_ready() const { return !needed; }
    void await_suspend(std::coroutine_handle<> waiting) const { loop->post(waiting); }
    void await_resume() const {}

    Loop* loop;
    bool needed;
  };

  Loop();
  ~Loop();

  // Queues `task` for the loop. It never runs inside this call, even on the loop.
  void post(std::function<void()> task);
  // Every coroutine that another thread may start begins with `co_await loop.enter()`.
  EnterAwaiter enter() { return {.loop = this, .needed = !is_current()}; }
  // Goes on, on the loop, after whatever is ready to run there now.
  EnterAwaiter yield() { return {.loop = this, .needed = true}; }
  // Ends early, as `cancelled`, when `stop` is requested.
  Call<void> sleep(Clock::duration time, std::stop_token stop = {});

  // Whether the caller runs on this loop's thread. assert_current() aborts if it does not.
  bool is_current() const;
  void assert_current() const { HOTROW_ASSERT(is_current()); }
  // For sockets, which may then be used only on the loop.
  boost::asio::io_context& context();

  // Ends the thread and drops unfinished work. Close whatever uses the loop first.
  void stop();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Runs `work`, which may block but must not throw, on a thread of its own. The call ends on the loop.
Call<void> run_in_thread(Loop& loop, std::function<Result<void>()> work);

// Runs `tick` on the loop, again and again, with a pause before each run. Each failure is logged, so a tick
// that can meet an outage goes through Background::reported().
class Ticker {
 public:
  Ticker(Loop& loop, Clock::duration pause, std::function<Call<void>()> tick);

  // Ends once a tick that is under way has. It must have ended before the Ticker is destroyed.
  Call<void> close();
  // For a long tick to ask.
  bool is_closing() const { return stop_.stop_requested(); }

 private:
  Call<void> run(Loop& loop, Clock::duration pause, std::function<Call<void>()> tick);

  std::stop_source stop_;
  Call<void> running_;
};

}  // namespace hotrow
