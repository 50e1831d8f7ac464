#include "app/cli/child_process.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <thread>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hotrow::cli {
namespace {

constexpr int cannot_run_status = 126;
constexpr int not_found_status = 127;

bool is_in_foreground() { return tcgetpgrp(STDIN_FILENO) == getpgrp(); }

std::vector<char*> environment_with(std::string& variable) {
  const std::string_view name(variable.data(), variable.find('=') + 1);
  std::vector<char*> all{variable.data()};
  for (char** entry = environ; *entry; ++entry) {
    if (!std::string_view(*entry).starts_with(name)) all.push_back(*entry);
  }
  all.push_back(nullptr);
  return all;
}

[[noreturn]] void become(char* const* words, char* const* environment, const sigset_t& mask) {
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
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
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

void Signals::nudge() { kill(getpid(), SIGCHLD); }

ChildProcess::ChildProcess(std::vector<std::string> words, std::string variable, const Signals& signals)
    : has_terminal_(is_in_foreground()) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  const std::vector<char*> environment = environment_with(variable);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start the command");
  setpgid(pid_, pid_);  // on both sides, since either may run first
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(cannot_run_status);
  if (has_terminal_) tcsetpgrp(STDIN_FILENO, getpid());
  become(arguments.data(), environment.data(), signals.original_mask());
}

ChildProcess::~ChildProcess() {
  if (has_terminal_ && tcgetpgrp(STDIN_FILENO) == pid_) tcsetpgrp(STDIN_FILENO, getpgrp());
}

std::optional<int> ChildProcess::poll() {
  int state = 0;
  if (status_ || waitpid(pid_, &state, WNOHANG | (has_terminal_ ? WUNTRACED : 0)) != pid_) return status_;
  if (WIFSTOPPED(state)) {
    stop_with_it();
  } else {
    status_ = WIFEXITED(state) ? WEXITSTATUS(state) : signal_status + WTERMSIG(state);
  }
  return status_;
}

void ChildProcess::send(int signal) const { kill(-pid_, signal); }

void ChildProcess::end(std::chrono::nanoseconds grace) {
  send(SIGTERM);
  send(SIGCONT);
  const auto until = std::chrono::steady_clock::now() + grace;
  while (std::chrono::steady_clock::now() < until) {
    if (poll() && kill(-pid_, 0) != 0) return;
    std::this_thread::sleep_for(Duration(1));
  }
  send(SIGKILL);
  if (!status_) waitpid(pid_, nullptr, 0);
}

// After Ctrl-Z the shell gets the terminal back only if we stop too.
void ChildProcess::stop_with_it() const {
  tcsetpgrp(STDIN_FILENO, getpgrp());
  kill(0, SIGTSTP);
  if (is_in_foreground()) tcsetpgrp(STDIN_FILENO, pid_);
  send(SIGCONT);
}

}  // namespace hotrow::cli
