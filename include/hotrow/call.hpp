#pragma once

#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "hotrow/result.hpp"

namespace hotrow {
namespace detail {

// Where a result and whoever wants it meet, in either order and from any threads. If T is a plain value, any
// number of Calls may share the state, and each gets a copy.
template <class T>
class SharedState {
 public:
  using Receiver = std::function<void(Result<T>)>;

  // Only the first result counts.
  void settle(Result<T>&& result) {
    std::unique_lock lock(mutex_);
    if (std::exchange(settled_, true)) return;
    const auto unused = std::exchange(canceller_, nullptr);
    const auto receiver = std::exchange(receiver_, nullptr);
    if constexpr (is_shareable) {
      result_.emplace(result);
      const auto others = std::exchange(other_receivers_, {});
      lock.unlock();
      if (receiver) receiver(result);
      for (const Receiver& other : others) other(result);
    } else if (receiver) {
      lock.unlock();
      receiver(std::move(result));
    } else {
      result_.emplace(std::move(result));
      lock.unlock();
    }
  }

  // Keeps `receiver` for later, or returns false: the result is here to take().
  bool wait(Receiver& receiver) {
    const std::lock_guard lock(mutex_);
    if (settled_) return false;
    (receiver_ ? other_receivers_.emplace_back() : receiver_) = std::move(receiver);
    return true;
  }
  Result<T> take() {
    if constexpr (is_shareable) {
      return *result_;
    } else {
      return *std::exchange(result_, std::nullopt);
    }
  }

  void on_cancel(std::function<void()> canceller) {
    const std::lock_guard lock(mutex_);
    if (!settled_) canceller_ = std::move(canceller);
  }
  void cancel() {
    std::unique_lock lock(mutex_);
    const auto canceller = std::exchange(canceller_, nullptr);
    lock.unlock();
    if (canceller) canceller();
  }

 private:
  static constexpr bool is_shareable = std::is_trivially_copyable_v<T>;

  std::mutex mutex_;
  bool settled_ = false;
  std::optional<Result<T>> result_;
  Receiver receiver_;
  std::vector<Receiver> other_receivers_;
  std::function<void()> canceller_;
};

template <class Token>
struct AsioBridge;  // in asio.hpp, so that code without Asio does not pay for its headers

// Throws std::logic_error on a client's own thread, where blocking would deadlock.
void require_blocking_allowed();
// Blocks until the future is ready.
void wait_for(std::future<void> ready);

}  // namespace detail

// A request that is already under way. Take its Result in one of three ways, once:
//
//   co_await call           in an Asio coroutine; `call(token)` takes any other completion token
//   call.get()              blocks a plain thread
//   call.then(callback)     runs on the client's own thread, so it must not block or throw
//
// Dropping a Call does not stop the request.
template <class T>
class [[nodiscard]] Call {
 public:
  explicit Call(std::shared_ptr<detail::SharedState<T>> state) : state_(std::move(state)) {}
  Call(Result<T> result) : state_(std::make_shared<detail::SharedState<T>>()) {
    state_->settle(std::move(result));
  }
  Call(Error error) : Call(Result<T>(std::move(error))) {}
  Call(Call&&) noexcept = default;
  Call& operator=(Call&&) noexcept = default;

  Result<T> get() {
    detail::require_blocking_allowed();
    std::optional<Result<T>> answer;
    auto answered = std::make_shared<std::promise<void>>();
    std::future<void> ready = answered->get_future();
    then([&answer, answered = std::move(answered)](Result<T> result) {
      answer.emplace(std::move(result));
      answered->set_value();
    });
    detail::wait_for(std::move(ready));
    return *std::move(answer);
  }

  void then(std::function<void(Result<T>)> callback) {
    const auto state = std::move(state_);
    if (!state->wait(callback)) callback(state->take());
  }

  template <class Token>
    requires(!std::is_pointer_v<std::decay_t<Token>>)  // co_await first probes with a pointer of Asio's own
  auto operator()(Token&& token) {
    return detail::AsioBridge<std::decay_t<Token>>::initiate(std::move(*this), std::forward<Token>(token));
  }

  // A function that cancels this call from any thread; Asio's cancellation does the same. Calls that wait
  // for something, such as a lock, then end as `cancelled`. A write runs on, so its outcome stays known.
  std::function<void()> canceller() const {
    return [weak = std::weak_ptr(state_)] {
      if (const auto state = weak.lock()) state->cancel();
    };
  }

 private:
  template <class>
  friend class CallAwaiter;

  std::shared_ptr<detail::SharedState<T>> state_;
};

}  // namespace hotrow
