#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "hotrow/time.hpp"

namespace hotrow::cli {

// The signals that a supervisor waits for. Make it before any thread starts, so that all of them block these.
class Signals {
 public:
  Signals();

  // SIGCHLD, or one to pass on.
  int next() const;
  // From any thread: makes next() give SIGCHLD.
  static void nudge();

  const sigset_t& original_mask() const { return original_mask_; }

 private:
  sigset_t awaited_{};
  sigset_t original_mask_{};
};

// A command in a process group of its own, which has the terminal if we had it. It is killed if we are.
class ChildProcess {
 public:
  // `variable` is like "NAME=value". A command that cannot be run exits with 126 or 127, as in a shell.
  ChildProcess(std::vector<std::string> words, std::string variable, const Signals& signals);
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess();

  // Its status once it has ended: 128 plus the signal, if one ended it.
  std::optional<int> poll();
  // Both reach the whole group. end() sends SIGTERM, and SIGKILL to whatever is left after `grace`.
  void send(int signal) const;
  void end(std::chrono::nanoseconds grace);

 private:
  void stop_with_it() const;

  bool has_terminal_;
  pid_t pid_;
  std::optional<int> status_;
};

inline constexpr int signal_status = 128;

}  // namespace hotrow::cli
