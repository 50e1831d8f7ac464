#pragma once

#include <csignal>
#include <optional>
#include <stop_token>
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
  static void wake();
  // Does what SIGTSTP would have done.
  static void suspend();

  const sigset_t& original_mask() const { return original_mask_; }

 private:
  sigset_t awaited_{};
  sigset_t original_mask_{};
};

// A command in a process group of its own, which gets the terminal if we have it. It is killed if we are.
class ChildProcess {
 public:
  // `variable` is like "NAME=value". A command that cannot be run exits with 126 or 127, as in a shell.
  ChildProcess(std::vector<std::string> words, std::string variable, const Signals& signals);
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess();

  // Its status once it has ended: 128 plus the signal, if one ended it. If job control has stopped it, we
  // stop too, and it stays stopped until resume(): the lock may have been lost in between.
  std::optional<int> poll();
  // Continues a command that job control has stopped, and gives it the terminal again. Otherwise it does
  // nothing.
  void resume();

  // Both reach the whole group. end() sends SIGTERM, and SIGKILL to what is left after `grace` or `hurry`.
  void send(int signal) const;
  void end(std::chrono::nanoseconds grace, const std::stop_token& hurry = {}) const;

 private:
  bool has_terminal(pid_t group) const;
  void take_terminal_back() const;
  void stop_with_it(int signal);

  int terminal_;  // negative without one
  bool wants_terminal_;
  bool is_stopped_ = false;
  pid_t pid_;
  std::optional<int> status_;
};

inline constexpr int signal_status = 128;

}  // namespace hotrow::cli
