#include "bench/system.hpp"

#include <array>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <string_view>

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

namespace hotrow::bench {

Descriptor connect_to_loopback(std::uint16_t port) {
  Descriptor client(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  checked(connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return client;
}

Child::Child(std::vector<std::string> command) : name_(command.front()) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (auto& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  output_.reset(fdopen(ends[0], "r"));
  const Descriptor writing_end(ends[1]);
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  input_.emplace(ends[1]);
  const Descriptor reading_end(ends[0]);
  pid_ = checked(fork(), "fork");
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(writing_end.get(), STDOUT_FILENO);
  dup2(reading_end.get(), STDIN_FILENO);
  execvp(arguments.front(), arguments.data());
  _exit(127);
}

Child::~Child() {
  kill(pid_, SIGTERM);
  waitpid(pid_, nullptr, 0);
}

std::string Child::read_after(const std::string& start) {
  for (std::array<char, 4096> buffer{}; std::fgets(buffer.data(), buffer.size(), output_.get());) {
    const std::string_view line = buffer.data();
    if (line.starts_with(start))
      return std::string(line.substr(start.size(), line.find('\n') - start.size()));
  }
  throw std::runtime_error(fmt::format("{} is missing, or ended before it printed '{}'", name_, start));
}

void Child::write_line() const { checked(write(input_->get(), "\n", 1), "write"); }

double Child::megabytes(const std::string& field) const {
  std::ifstream status(fmt::format("/proc/{}/status", pid_));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field + ":")) return std::stod(line.substr(field.size() + 1)) * 1024 / 1e6;
  }
  throw std::runtime_error(name_ + " has ended");
}

}  // namespace hotrow::bench
