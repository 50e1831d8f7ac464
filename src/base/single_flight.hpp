#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "base/alarm.hpp"
#include "base/scope.hpp"

namespace hotrow {

// Work that many callers want and one run serves, such as connecting. It runs once at a time. A caller gets
// the result of a run that started after it asked, or `late` at its own deadline.
template <class T>
class SingleFlight {
 public:
  SingleFlight(Scope& scope, Error late) : scope_(scope), late_(std::move(late)) {}

  // `work` is the same for all callers, and keeps the owner of this object alive.
  Call<T> join(Deadline deadline, std::function<Call<T>()> work) {
    if (!next_) next_ = std::make_unique<Round>(scope_.loop(), late_);
    Call<T> call = next_->add(deadline);
    if (!std::exchange(running_, true)) scope_.spawn(run(std::move(work)));
    return call;
  }

 private:
  class Round {
   public:
    Round(Loop& loop, const Error& late) : alarm_(loop, [this, &late] { settle(Clock::now(), late); }) {}

    Call<T> add(Deadline deadline) {
      alarm_.ring_by(deadline);
      return callers_.emplace_back(deadline).promise.call();
    }

    // Answers those whose deadline is no later than `due`.
    void settle(Deadline due, const Result<T>& result) {
      std::vector<Promise<T>> answered;
      for (Caller& caller : std::exchange(callers_, {})) {
        if (caller.deadline <= due) {
          answered.push_back(std::move(caller.promise));
        } else {
          alarm_.ring_by(callers_.emplace_back(std::move(caller)).deadline);
        }
      }
      for (const Promise<T>& promise : answered) promise.settle(result);
    }

   private:
    struct Caller {
      explicit Caller(Deadline by) : deadline(by) {}

      Deadline deadline;
      Promise<T> promise;
    };

    std::vector<Caller> callers_;
    Alarm alarm_;
  };

  Call<void> run(std::function<Call<T>()> work) {
    while (next_) {
      co_await scope_.loop().yield();
      const std::unique_ptr<Round> round = std::move(next_);
      const Result<T> result = co_await work();
      round->settle(Deadline::max(), result);
    }
    running_ = false;
    co_return done;
  }

  Scope& scope_;
  Error late_;
  std::unique_ptr<Round> next_;
  bool running_ = false;
};

}  // namespace hotrow
