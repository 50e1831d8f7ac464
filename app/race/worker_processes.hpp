#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "app/race/phase_state.hpp"

namespace hotrow::race {

// Forked processes, which are killed with this object or with this process. For a process with one thread
// and no open connection, since a child gets none of the former and would share the latter.
class WorkerProcesses {
 public:
  WorkerProcesses() = default;
  WorkerProcesses(const WorkerProcesses&) = delete;
  ~WorkerProcesses();

  // Forks a child that runs `work` and exits. Throws std::system_error if it cannot fork.
  void start(const std::function<void()>& work);
  // For any thread of a child. If `work` throws, the whole child ends at once, and has_ended() tells why.
  void attempt(const std::function<void()>& work) const;

  // Whether all have finished. Throws as soon as one has failed.
  bool has_ended();

 private:
  struct ChildError {
    std::atomic<bool> is_claimed;
    std::array<char, 1024> text;
  };

  std::vector<pid_t> running_;
  Shared<ChildError> first_error_;
};

// The message of the exception that is being handled, with its fix if it has one.
std::string describe_exception();

}  // namespace hotrow::race
