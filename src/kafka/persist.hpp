#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/log.hpp"
#include "base/loop.hpp"

namespace hotrow::kafka {

// A warning that is given once in ten seconds at most, however long the trouble lasts.
class Complaint {
 public:
  explicit Complaint(std::string who) : who_(std::move(who)) {}

  bool is_due() const { return Clock::now() >= next_; }
  void make(std::string_view text) {
    if (!is_due()) return;
    next_ = Clock::now() + std::chrono::seconds(10);
    log::warn("{}: {}", who_, text);
  }

 private:
  std::string who_;
  Deadline next_;
};

// Calls `work` again and again until `stop`, with a pause between the calls and a longer one after a failure.
template <class Work>
void persist(const std::stop_token& stop, const std::string& who, const Work& work) {
  Complaint complaint(who);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    Duration pause(500);
    try {
      work();
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) complaint.make(fmt::format("{}; trying again", error.what()));
      pause *= 2;
    }
    std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
  }
}

}  // namespace hotrow::kafka
