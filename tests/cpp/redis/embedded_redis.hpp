#pragma once

#include <filesystem>
#include <optional>

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "redis/client.hpp"

namespace hotrow::redis {

// A client on a private server, which a test may reconfigure as it likes.
class EmbeddedRedis : public testing::Test {
 protected:
  EmbeddedRedis() {
    std::filesystem::create_directory(folder);
    client.emplace(loop, RedisConfig{.url = "embedded"}, folder);
  }

  void TearDown() override {
    if (other) other->close().get().value();
    client->close().get().value();
    std::filesystem::remove_all(folder);
  }

  static Deadline within(Duration time = std::chrono::seconds(20)) { return Clock::now() + time; }

  static Command words(std::string_view name, std::initializer_list<std::string_view> arguments) {
    Command command(name);
    for (const std::string_view argument : arguments) command.arg(argument);
    return command;
  }

  Reply run(std::string_view name, std::initializer_list<std::string_view> arguments = {}) {
    return client->send(words(name, arguments), within()).get().value();
  }

  // A second client of the same server, as `login` ("user:password@") if given.
  Client& connect(const std::string& login = "", int replicas = 0) {
    const std::string url = "unix://" + login + (folder / "hotrow-redis/redis.sock").string();
    return other.emplace(loop, RedisConfig{.url = url, .replicas = replicas}, folder);
  }

  std::filesystem::path folder = std::filesystem::temp_directory_path() / ("hotrow-" + random_hex(6));
  Loop loop;
  std::optional<Client> client;
  std::optional<Client> other;
};

}  // namespace hotrow::redis
