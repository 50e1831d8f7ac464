#include "app/cli/child_process.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hotrow::cli {
namespace {

constexpr int cannot_run_status = 126;
constexpr int not_found_status = 127;

// Stops `target` as Ctrl-Z would. We wait for that signal, so it reaches us only while it is let through.
void stop_job(pid_t target) {
  sigset_t stop{};
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  kill(target, SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
}

std::vector<char*> environment_with(std::string& variable) {
  const std::string_view name(variable.data(), variable.find('=') + 1);
  std::vector<char*> all{variable.data()};
  for (char** entry = environ; *entry; ++entry) {
    if (!std::string_view(*entry).starts_with(name)) all.push_back(*entry);
  }
  all.push_back(nullptr);
  return all;
}

[[noreturn]] void exec_child(char* const* words, char* const* environment, const sigset_t& mask) {
  std::signal(SIGPIPE, SIG_DFL);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  execvpe(words[0], words, environment);
  const int cause = errno;
  dprintf(STDERR_FILENO, "hotrow: cannot run %s: %s\n", words[0], std::strerror(cause));
  _exit(cause == ENOENT ? not_found_status : cannot_run_status);
}

}  // namespace

Signals::Signals() {
  std::signal(SIGCHLD, SIG_DFL);  // were it ignored, the command's status would be lost
  sigemptyset(&awaited_);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&awaited_, signal);
  }
  sigset_t blocked = awaited_;
  sigaddset(&blocked, SIGTTOU);  // or taking the terminal back would stop us
  pthread_sigmask(SIG_BLOCK, &blocked, &original_mask_);
}

int Signals::next() const {
  int signal = 0;
  sigwait(&awaited_, &signal);
  return signal;
}

void Signals::wake() { kill(getpid(), SIGCHLD); }

void Signals::suspend() { stop_job(getpid()); }

ChildProcess::ChildProcess(std::vector<std::string> words, std::string variable, const Signals& signals)
    : terminal_(open("/dev/tty", O_RDWR | O_CLOEXEC)), wants_terminal_(isatty(STDIN_FILENO) == 1) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  const std::vector<char*> environment = environment_with(variable);
  const pid_t parent = getpid();
  const bool gets_terminal = wants_terminal_ && has_terminal(getpgrp());
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // an orphan that nobody reaps would keep the group alive
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start the command");
  setpgid(pid_, pid_);  // on both sides, since either may run first
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(cannot_run_status);
  if (gets_terminal) tcsetpgrp(terminal_, getpid());
  exec_child(arguments.data(), environment.data(), signals.original_mask());
}

ChildProcess::~ChildProcess() {
  take_terminal_back();
  close(terminal_);
}

std::optional<int> ChildProcess::poll() {
  int state = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &state, WNOHANG | WUNTRACED)) > 0;) {
    if (pid != pid_) continue;
    if (WIFSTOPPED(state)) {
      stop_with_it(WSTOPSIG(state));
    } else {
      status_ = WIFEXITED(state) ? WEXITSTATUS(state) : signal_status + WTERMSIG(state);
    }
  }
  return status_;
}

void ChildProcess::resume() {
  if (!std::exchange(is_stopped_, false)) return;
  if (wants_terminal_ && has_terminal(getpgrp())) tcsetpgrp(terminal_, pid_);
  kill(-pid_, SIGCONT);
}

void ChildProcess::send(int signal) const {
  kill(-pid_, signal);
  if (signal != SIGTSTP) kill(-pid_, SIGCONT);  // a stopped process would not act on it
}

void ChildProcess::end(std::chrono::nanoseconds grace, const std::stop_token& hurry) const {
  send(is_stopped_ ? SIGKILL : SIGTERM);  // a stopped one would wake up long after its lock has gone
  const auto until = std::chrono::steady_clock::now() + grace;
  while (std::chrono::steady_clock::now() < until && !hurry.stop_requested()) {
    while (waitpid(-pid_, nullptr, WNOHANG) > 0) continue;
    if (kill(-pid_, 0) != 0) return;
    std::this_thread::sleep_for(Duration(1));
  }
  send(SIGKILL);
  while (waitpid(-pid_, nullptr, 0) > 0) continue;
}

bool ChildProcess::has_terminal(pid_t group) const { return tcgetpgrp(terminal_) == group; }

void ChildProcess::take_terminal_back() const {
  if (has_terminal(pid_)) tcsetpgrp(terminal_, getpgrp());
}

// The shell sees the job as stopped only once we are. SIGSTOP is a debugger's, and no business of ours.
void ChildProcess::stop_with_it(int signal) {
  if (signal == SIGSTOP) return;
  is_stopped_ = true;
  kill(-pid_, SIGSTOP);  // also those of the group that ignore Ctrl-Z
  if (signal == SIGTSTP) {
    const bool had_terminal = has_terminal(pid_);  // then the rest of our pipeline has heard nothing
    take_terminal_back();
    stop_job(had_terminal ? 0 : getpid());
  } else {
    wants_terminal_ = true;  // as for a password prompt, when the input is a pipe
    if (!has_terminal(getpgrp())) raise(SIGSTOP);
  }
}

}  // namespace hotrow::cli
