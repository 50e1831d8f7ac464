#include "app/race/worker_processes.hpp"

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/setting.hpp"

namespace hotrow::race {

WorkerProcesses::~WorkerProcesses() {
  for (const pid_t child : running_) kill(child, SIGKILL);
  for (const pid_t child : running_) waitpid(child, nullptr, 0);
}

void WorkerProcesses::start(const std::function<void()>& work) {
  std::signal(SIGCHLD, SIG_DFL);  // were it ignored, a child's status would be lost
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child > 0) return running_.push_back(child);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  setpgid(0, 0);  // Ctrl-C is for the parent, which has to clean up
  std::signal(SIGTTOU, SIG_IGN);
  attempt(work);
  _exit(0);
}

void WorkerProcesses::attempt(const std::function<void()>& work) const {
  try {
    work();
  } catch (...) {
    // Only the first cause is told. The others wait to be killed, so that they cannot cut it short.
    while (first_error_->is_claimed.exchange(true)) pause();
    describe_exception().copy(first_error_->text.data(), first_error_->text.size() - 1);
    _exit(1);
  }
}

bool WorkerProcesses::has_ended() {
  int status = 0;
  std::erase_if(running_, [&](pid_t child) { return status == 0 && waitpid(child, &status, WNOHANG) != 0; });
  if (status == 0) return running_.empty();
  if (first_error_->text.front() != '\0') throw std::runtime_error(first_error_->text.data());
  throw std::runtime_error(WIFSIGNALED(status)
                               ? fmt::format("a worker process ended: {}", strsignal(WTERMSIG(status)))
                               : fmt::format("a worker process exited with {}", WEXITSTATUS(status)));
}

std::string describe_exception() {
  try {
    throw;
  } catch (const BadSetting& bad) {
    return fmt::format("{}; {}", bad.what(), bad.fix);
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

}  // namespace hotrow::race
