// The producing side of Call, and Call as the type of our own coroutines.
//
// A coroutine starts at once, on its caller's thread, and resumes wherever what it awaits is settled. We
// settle on the Loop, so code after a co_await runs there. An Exception that leaves it becomes its Error,
// which makes `(co_await call).value()` the way to pass a failure up.
//
// g++ 12 miscompiles some temporaries inside a co_await expression: aggregates with owning members, lambdas
// that capture owning values, and ternaries that yield strings. Name them first. It also miscompiles a
// co_await in the condition of an if or a while, when the coroutine declares no local variable.
#pragma once

#include <coroutine>
#include <exception>
#include <vector>

#include "hotrow/call.hpp"

namespace hotrow {

// Settles a Call. Copies share it, and the first result counts.
template <class T>
class Promise {
 public:
  // The Call that this settles. Take it once, unless T is trivially copyable.
  Call<T> call() const { return Call<T>(state_); }
  // From any thread. Whatever awaits the Call resumes on that thread, before this returns.
  void settle(Result<T> result) const { state_->settle(std::move(result)); }
  // `canceller` runs at most once, on the cancelling thread. Set it before handing the Call out.
  void on_cancel(std::function<void()> canceller) const { state_->on_cancel(std::move(canceller)); }

 private:
  std::shared_ptr<detail::SharedState<T>> state_ = std::make_shared<detail::SharedState<T>>();
};

// What a successful Call<void> holds: `co_return done;`.
inline const Result<void> done;

// The Error for the exception being handled. Anything but an Exception is a bug: it is logged, and unknown.
Error current_error();

// What `co_await` makes of a Call. It gives the Call's Result.
template <class T>
class CallAwaiter {
 public:
  explicit CallAwaiter(Call<T> call) : state_(std::move(call.state_)) {}

  bool await_ready() const { return false; }
  bool await_suspend(std::coroutine_handle<> waiting) {
    std::function<void(Result<T>)> resume = [this, waiting](Result<T> result) {
      result_.emplace(std::move(result));
      waiting.resume();
    };
    const auto state = state_;  // another thread may resume, and so destroy us, before wait() returns
    return state->wait(resume);
  }
  [[nodiscard]] Result<T> await_resume() { return result_ ? std::move(*result_) : state_->take(); }

 private:
  std::shared_ptr<detail::SharedState<T>> state_;
  std::optional<Result<T>> result_;
};

template <class T>
CallAwaiter<T> operator co_await(Call<T>&& call) {
  return CallAwaiter<T>(std::move(call));
}

// Settles only once the coroutine's locals are gone, since whoever waits may destroy what they refer to.
template <class T>
class CallCoroutine {
 public:
  Call<T> get_return_object() const { return promise_.call(); }
  std::suspend_never initial_suspend() const noexcept { return {}; }
  void return_value(Result<T> result) { result_.emplace(std::move(result)); }
  void unhandled_exception() { result_.emplace(current_error()); }
  std::suspend_never final_suspend() noexcept {
    promise_.settle(std::move(*result_));
    return {};
  }

 private:
  Promise<T> promise_;
  std::optional<Result<T>> result_;
};

// Lets a call run on with nobody waiting for it.
template <class T>
void detach(Call<T> /*call*/) {}

// The call with `convert` applied to its value. Errors and cancellation pass through.
template <class T, class Convert>
auto transform(Call<T> call, Convert convert) {
  const Promise<std::invoke_result_t<Convert, T>> promise;
  promise.on_cancel(call.canceller());
  call.then([promise, convert = std::move(convert)](Result<T> result) {
    if (!result) return promise.settle(result.error());
    promise.settle(convert(*std::move(result)));
  });
  return promise.call();
}

// Wakes everyone who waits for something to happen. For one thread.
class Signal {
 public:
  // The call ends at the next notify(), and never fails.
  Call<void> wait() { return waiting_.emplace_back().call(); }
  // Resumes those who wait now, before it returns. It is not remembered for a later wait().
  void notify() {
    for (const auto& promise : std::exchange(waiting_, {})) promise.settle(done);
  }

 private:
  std::vector<Promise<void>> waiting_;
};

}  // namespace hotrow

template <class T, class... Arguments>
struct std::coroutine_traits<hotrow::Call<T>, Arguments...> {
  using promise_type = hotrow::CallCoroutine<T>;
};
