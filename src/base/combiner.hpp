#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "base/limits.hpp"
#include "base/log.hpp"
#include "base/loop.hpp"
#include "base/metrics.hpp"

namespace hotrow {

template <class T>
concept Combinable = requires(const T& request, Error error) {
  { request.weight() } -> std::same_as<Weight>;
  { request.deadline } -> std::convertible_to<Deadline>;
  request.promise.settle(error);
};

// The sum of the requests' weight().
template <Combinable Request>
Weight weight_of(const std::vector<Request>& requests) {
  Weight total;
  for (const Request& request : requests) total = total + request.weight();
  return total;
}

// As many from the head of the queue as `limit` allows, and at least one.
template <Combinable Request>
std::vector<Request> take_front(std::deque<Request>& queue, Weight limit) {
  auto end = queue.begin();
  for (Weight weight; end != queue.end(); ++end) {
    weight = weight + end->weight();
    if (end != queue.begin() && weight.exceeds(limit)) break;
  }
  std::vector<Request> taken(std::move_iterator(queue.begin()), std::move_iterator(end));
  queue.erase(queue.begin(), end);
  return taken;
}

// Answers those that are past their deadline, and takes them out.
template <Combinable Request>
void refuse_late(std::vector<Request>& requests,
                 const char* detail = "the deadline passed before the request was attempted") {
  std::erase_if(requests, [&, now = Clock::now()](const Request& request) {
    if (request.deadline <= now) request.promise.settle(Error(Code::unavailable, detail));
    return request.deadline <= now;
  });
}

// When to give a batch up: at its first deadline, except that a request that is nearly late must not cut the
// others' attempt short.
template <Combinable Request>
Deadline batch_deadline_of(const std::vector<Request>& batch, Duration timeout) {
  const Deadline first = std::ranges::min_element(batch, {}, &Request::deadline)->deadline;
  return std::max(first, Clock::now() + std::min(timeout, Duration(2000)));
}

// The refusal of a request that finds no room in its queue.
inline Error queue_is_full() { return {Code::overloaded, "too many requests are waiting"}; }

// Requests that arrive while one batch is under way share the next. No timer holds a batch back, so a lone
// request waits for nobody and batches grow with contention.
template <Combinable Request>
class Combiner {
 public:
  struct Limits {
    Weight batch;  // a request that is heavier goes alone
    Weight queue;  // past it, requests are `overloaded`
  };
  // Runs on the loop, one batch at a time. It must see to it that every request is answered.
  using Run = std::function<Call<void>(std::vector<Request>)>;

  Combiner(Loop& loop, Limits limits, Run run)
      : loop_(loop),
        limits_(limits),
        run_(std::move(run)),
        deadline_timer_(loop, deadline_check_interval, [this] { return refuse_queued_late(); }) {}

  // From any thread. A request with a `name` can be joined under it.
  void submit(Request request, std::optional<std::string> name = {}) {
    std::unique_lock lock(mutex_);
    if (closed_ || (queued_ + request.weight()).exceeds(limits_.queue)) {
      const Error refusal = closed_ ? Error(Code::unavailable, "hotrow is shutting down") : queue_is_full();
      is_full_ = !closed_ && !queue_.empty();
      lock.unlock();
      return request.promise.settle(refusal);
    }
    queued_ = queued_ + request.weight();
    queue_.push_back(std::move(request));
    if (name) joinable_[*std::move(name)] = &queue_.back();
    start(lock);
  }

  // From any thread. Lets `add_caller` change the latest request with this name, if that is still queued, and
  // gives the optional that it returns. With nothing, the caller must submit a request of its own.
  template <std::invocable<Request&> AddCaller>
  std::invoke_result_t<AddCaller, Request&> join(const std::string& name, AddCaller add_caller) {
    const std::lock_guard lock(mutex_);
    const auto found = joinable_.find(name);
    if (found == joinable_.end() || closed_ || queued_.rows >= limits_.queue.rows) return std::nullopt;
    Request& request = *found->second;
    queued_ = queued_ - request.weight();
    auto joined = add_caller(request);
    queued_ = queued_ + request.weight();
    return joined;
  }

  // Puts requests that were accepted earlier back at the head of the queue.
  void resubmit(std::vector<Request> requests) {
    if (requests.empty()) return;
    std::unique_lock lock(mutex_);
    queued_ = queued_ + weight_of(requests);
    queue_.insert(queue_.begin(), std::move_iterator(requests.begin()), std::move_iterator(requests.end()));
    start(lock);
  }

  // Refuses new requests, and ends once the queue is empty and no batch is under way.
  Call<void> close() {
    co_await loop_.enter();
    while (close_and_see_if_running()) std::ignore = co_await idle_.wait();
    co_return co_await deadline_timer_.close();
  }

  // Whether no batch is under way. Any thread may ask.
  bool is_idle() {
    const std::lock_guard lock(mutex_);
    return !running_;
  }

  // Whether a request has found no room, and none has left the queue since.
  bool is_full() const { return is_full_; }

  // On the loop.
  const Batching& batching() {
    const std::lock_guard lock(mutex_);
    batching_.queued = callers_of(queue_);
    return batching_;
  }

 private:
  static constexpr auto deadline_check_interval = std::chrono::milliseconds(100);

  // A request that can be joined counts its `callers`.
  static std::size_t callers_of(const auto& requests) {
    if constexpr (requires(Request request) { request.callers; }) {
      return std::transform_reduce(requests.begin(), requests.end(), std::size_t{0}, std::plus(),
                                   std::mem_fn(&Request::callers));
    } else {
      return requests.size();
    }
  }

  void start(std::unique_lock<std::mutex>& lock) {
    if (std::exchange(running_, true)) return;
    lock.unlock();
    detach(drain());
  }

  Call<void> drain() {
    co_await loop_.yield();  // whatever else arrives in this turn of the loop joins the batch
    for (auto batch = next_batch(); !batch.empty(); batch = next_batch()) {
      const auto start = Clock::now();
      batching_.sizes.observe(static_cast<double>(callers_of(batch)));
      const Result<void> ran = co_await run_(std::move(batch));
      if (!ran) log::error("a batch ended without answering its requests: {}", ran.error().detail);
      batching_.seconds.observe(Clock::now() - start);
    }
    idle_.notify();
    co_return done;
  }

  std::vector<Request> next_batch() {
    const std::lock_guard lock(mutex_);
    auto batch = take_front(queue_, limits_.batch);
    joinable_.clear();
    queued_ = queued_ - weight_of(batch);
    running_ = !batch.empty();
    is_full_ = false;
    return batch;
  }

  // A stuck batch must not keep the requests behind it past their deadlines.
  Call<void> refuse_queued_late() {
    const auto is_in_time = [now = Clock::now()](const Request& request) { return request.deadline > now; };
    std::unique_lock lock(mutex_);
    if (std::ranges::all_of(queue_, is_in_time)) return done;
    const auto first_late = std::stable_partition(queue_.begin(), queue_.end(), is_in_time);
    std::vector<Request> late(std::make_move_iterator(first_late), std::make_move_iterator(queue_.end()));
    queue_.erase(first_late, queue_.end());
    queued_ = queued_ - weight_of(late);
    joinable_.clear();
    is_full_ = false;
    lock.unlock();
    refuse_late(late);
    return done;
  }

  bool close_and_see_if_running() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    return running_;
  }

  Loop& loop_;
  const Limits limits_;
  const Run run_;
  Signal idle_;
  Batching batching_;

  std::mutex mutex_;
  std::deque<Request> queue_;
  std::unordered_map<std::string, Request*> joinable_;  // in queue_
  Weight queued_;
  bool running_ = false;
  bool closed_ = false;
  std::atomic<bool> is_full_ = false;

  Ticker deadline_timer_;
};

}  // namespace hotrow
