#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <stop_token>

#include "base/background.hpp"

namespace hotrow::kafka {

// Calls `work` again and again until `stop`, with a pause between the calls and a longer one after a failure.
// What it throws is reported as a failure of `task`. It must report its own success.
template <class Work>
void retry_forever(const std::stop_token& stop, Background& background, const Background::Task& task,
                   const Work& work) {
  background.report(task, done);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    Duration pause(500);
    try {
      work();
    } catch (const std::exception&) {
      if (!stop.stop_requested()) background.report(task, current_error());
      pause *= 2;
    }
    std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
  }
}

}  // namespace hotrow::kafka
