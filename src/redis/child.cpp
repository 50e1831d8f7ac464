#include "redis/child.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <sstream>
#include <stop_token>
#include <thread>
#include <tuple>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/setting.hpp"

namespace hotrow::redis {
namespace {

constexpr const char* socket_name = "redis.sock";
constexpr const char* log_name = "redis.log";
// With `appendfsync always` a reply follows the sync, so even SIGKILL loses nothing that was acknowledged.
constexpr auto server_arguments = std::to_array<const char*>({"redis-server",                      //
                                                              "--port", "0",                       //
                                                              "--unixsocket", socket_name,         //
                                                              "--unixsocketperm", "600",           //
                                                              "--appendonly", "yes",               //
                                                              "--appendfsync", "always",           //
                                                              "--save", "",                        //
                                                              "--maxmemory-policy", "noeviction",  //
                                                              "--loglevel", "warning",             //
                                                              nullptr});

constexpr Duration time_to_free_folder{2000};
constexpr Duration time_to_exit{5000};
constexpr Duration poll_pause{5};
constexpr Duration supervision_pause{250};

std::filesystem::path find_server_program() {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path ? path : "/usr/local/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const auto program = std::filesystem::path(folder) / server_arguments.front();
    if (access(program.c_str(), X_OK) == 0) return std::filesystem::absolute(program);
  }
  refuse_url("\"embedded\" needs the program redis-server, which is not on PATH",
             "install it (on Debian: apt install redis-server), or give the URL of a running Redis");
}

[[noreturn]] void refuse_data_folder(const std::filesystem::path& data, int cause) {
  refuse_url(
      fmt::format("cannot keep the embedded Redis's data in {}: {}", data.string(), std::strerror(cause)),
      "put the config in a folder that you can write to, or give the URL of a running Redis");
}

// The server shares the lock, so after a kill -9 it stays locked until the old server has gone too.
bool lock_folder(int folder_fd) {
  const Deadline deadline = Clock::now() + time_to_free_folder;
  while (flock(folder_fd, LOCK_EX | LOCK_NB) != 0) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(poll_pause);
  }
  return true;
}

// Leaves the child for waitpid() to collect.
void wait_for_exit(pid_t child, const std::stop_source& exited) {
  siginfo_t status{};
  while (waitid(P_PID, child, &status, WEXITED | WNOWAIT) != 0 && errno == EINTR) continue;
  exited.request_stop();
}

// Runs between fork and exec, where only system calls are safe.
[[noreturn]] void become_server(const char* program, int folder_fd, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent || fchdir(folder_fd) != 0) _exit(1);
  setsid();  // out of reach of Ctrl-C, which must leave us time to drain
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  constexpr int lock_fd = STDERR_FILENO + 1;
  dup2(folder_fd, lock_fd);
  fcntl(lock_fd, F_SETFD, 0);
  closefrom(lock_fd + 1);
  dup2(open(log_name, O_WRONLY | O_CREAT | O_APPEND, 0600), STDOUT_FILENO);
  dup2(STDOUT_FILENO, STDERR_FILENO);
  execv(program, const_cast<char* const*>(server_arguments.data()));
  _exit(1);
}

}  // namespace

std::filesystem::path Child::data_folder(const std::filesystem::path& folder) {
  return folder / "hotrow-redis";
}

void Child::check(const RedisConfig& config, const std::filesystem::path& folder) {
  if (config.replicas > 0) {
    Setting("redis.replicas").refuse("the embedded Redis has no replicas", "leave this setting out");
  }
  find_server_program();
  const std::filesystem::path data = data_folder(folder);
  if (access((data / ".").c_str(), W_OK) == 0) return;
  if (errno != ENOENT || access((folder / ".").c_str(), W_OK) != 0) refuse_data_folder(data, errno);
}

Child::Child(const RedisConfig& config, const std::filesystem::path& folder)
    : program_(find_server_program()), data_(data_folder(folder)) {
  check(config, folder);
  if (mkdir(data_.c_str(), 0700) != 0 && errno != EEXIST) refuse_data_folder(data_, errno);
  folder_fd_ = open(data_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder_fd_ < 0) refuse_data_folder(data_, errno);
  if (lock_folder(folder_fd_)) return;
  release();
  refuse_url(fmt::format("another instance is using the embedded Redis in {}", data_.string()),
             "stop that one, or give all instances the URL of a shared Redis");
}

Child::~Child() { release(); }

// A socket's path is limited to about 100 bytes, which the folder's own may exceed.
Address Child::address() const {
  return {.host = fmt::format("/proc/self/fd/{}/{}", folder_fd_, socket_name)};
}

std::filesystem::path Child::log_file() const { return data_ / log_name; }

void Child::start() {
  HOTROW_ASSERT(pid_ <= 0 && folder_fd_ >= 0);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ == 0) become_server(program_.c_str(), folder_fd_, parent);
}

bool Child::is_running() {
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = -1;
  return pid_ > 0;
}

Call<void> Child::supervise(Scope& scope) {
  scope.loop().assert_current();
  Backoff backoff(Duration(10'000));
  while (co_await scope.sleep(supervision_pause)) {
    if (is_running()) {
      backoff.reset();
    } else if (co_await scope.sleep(backoff.next())) {
      log::warn("the embedded Redis has ended and is started again; its log is {}", log_file().string());
      start();
    }
  }
  co_return done;
}

Call<void> Child::stop(Loop& loop) {
  loop.assert_current();
  std::stop_source exited;
  std::jthread waiter;  // release() ends the child at the latest, and so this thread
  if (is_running()) {
    kill(pid_, SIGTERM);
    waiter = std::jthread(wait_for_exit, pid_, exited);
    std::ignore = co_await loop.sleep(time_to_exit, exited.get_token());
  }
  release();
  co_return done;
}

void Child::release() {
  if (is_running()) {
    kill(pid_, SIGKILL);
    waitpid(std::exchange(pid_, -1), nullptr, 0);
  }
  if (folder_fd_ >= 0) ::close(std::exchange(folder_fd_, -1));
}

}  // namespace hotrow::redis
