#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace hotrow::job {

// Threads for handlers, which may block for any time. So no work waits for other work to end: whoever takes
// some and leaves more behind makes sure that another thread comes for it. A thread is kept for reuse.
class Threads {
 public:
  // From any thread. `work` must not throw.
  void run(std::function<void()> work);

 private:
  void call_one_thread();
  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any called_;
  std::deque<std::function<void()>> queue_;
  std::size_t idle_ = 0;
  bool is_thread_coming_ = false;
  std::vector<std::jthread> threads_;  // last, so that they end before what they use
};

}  // namespace hotrow::job
