#include "job/threads.hpp"

#include <system_error>
#include <utility>

namespace hotrow::job {

void Threads::run(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  call_one_thread();
  queue_.push_back(std::move(work));
}

// One at a time, so that quick work is done by a few threads, and not by one for each piece.
void Threads::call_one_thread() try {
  if (is_thread_coming_) return;
  if (idle_ == 0) threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  is_thread_coming_ = true;
  called_.notify_one();
} catch (const std::system_error&) {
  if (threads_.empty()) throw;  // otherwise the work waits for one of those
}

void Threads::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    const bool has_work = called_.wait(lock, stop, [this] { return is_thread_coming_ || !queue_.empty(); });
    --idle_;
    if (!has_work) return;
    is_thread_coming_ = false;
    if (queue_.empty()) continue;
    auto work = std::move(queue_.front());
    queue_.pop_front();
    if (!queue_.empty()) call_one_thread();
    lock.unlock();
    std::exchange(work, nullptr)();
    lock.lock();
  }
}

}  // namespace hotrow::job
