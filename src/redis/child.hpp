#pragma once

#include <filesystem>
#include <string>

#include <sys/types.h>

#include "base/scope.hpp"
#include "hotrow/config.hpp"
#include "redis/url.hpp"

namespace hotrow::redis {

// The server of `url = "embedded"`: a redis-server of our own that dies with this process.
class Child {
 public:
  // Where its data is, for a config in `folder`.
  static std::filesystem::path data_folder(const std::filesystem::path& folder);
  // Throws BadSetting if it could not be started there. It creates nothing.
  static void check(const RedisConfig& config, const std::filesystem::path& folder);

  // Takes the data folder for itself. It blocks, and throws BadSetting.
  Child(const RedisConfig& config, const std::filesystem::path& folder);
  Child(const Child&) = delete;
  ~Child();

  // The server's unix socket. The path is valid only in this process.
  Address address() const;
  // Where the server writes its log, for error messages.
  std::filesystem::path log_file() const;

  // The child is killed when the thread that started it ends. The methods below are for that thread.
  void start();
  // Does not block. It reaps a child that has ended.
  bool is_running();
  // Starts it again whenever it has ended, until the scope closes.
  Call<void> supervise(Scope& scope);
  // Also frees the data folder.
  Call<void> stop(Loop& loop);

 private:
  void release();

  std::filesystem::path program_;
  std::filesystem::path data_;
  int folder_fd_ = -1;
  pid_t pid_ = -1;
};

}  // namespace hotrow::redis
