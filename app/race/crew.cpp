#include "app/race/crew.hpp"

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/setting.hpp"

namespace hotrow::race {

Crew::~Crew() {
  for (const pid_t child : running_) kill(child, SIGKILL);
  for (const pid_t child : running_) waitpid(child, nullptr, 0);
}

void Crew::start(const std::function<void()>& work) {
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

void Crew::attempt(const std::function<void()>& work) const {
  try {
    work();
  } catch (...) {
    // Only the first cause is told. The others wait to be killed, so that they cannot cut it short.
    while (mishap_->is_claimed.exchange(true)) pause();
    describe_exception().copy(mishap_->text.data(), mishap_->text.size() - 1);
    _exit(1);
  }
}

bool Crew::has_ended() {
  int status = 0;
  std::erase_if(running_, [&](pid_t child) { return status == 0 && waitpid(child, &status, WNOHANG) != 0; });
  if (status == 0) return running_.empty();
  if (mishap_->text.front() != '\0') throw std::runtime_error(mishap_->text.data());
  throw std::runtime_error(WIFSIGNALED(status)
                               ? fmt::format("a worker process ended: {}", strsignal(WTERMSIG(status)))
                               : fmt::format("a worker process exited with {}", WEXITSTATUS(status)));
}

std::string describe_exception() {
  try {
    throw;
  } catch (const BadSetting& bad) {
    return fmt::format("{}; {}", bad.what(), bad.mend);
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

}  // namespace hotrow::race
