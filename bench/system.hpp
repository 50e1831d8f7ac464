#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <unistd.h>

namespace hotrow::bench {

// What a system call returned. Its failure is thrown.
template <class T>
T checked(T result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

Descriptor connect_to_loopback(std::uint16_t port);

// A program whose stdout we read, and whose stdin we write. It gets SIGTERM when this is destroyed, or when
// we die.
class Child {
 public:
  explicit Child(std::vector<std::string> command);
  ~Child();

  // What follows `start` on the next line that begins with it. Throws if the output ends first.
  std::string read_after(const std::string& start);
  void write_line() const;
  // A size in /proc/<pid>/status, such as "VmRSS".
  double megabytes(const std::string& field) const;

 private:
  std::string name_;
  pid_t pid_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> output_{nullptr, std::fclose};
  std::optional<Descriptor> input_;
};

}  // namespace hotrow::bench
