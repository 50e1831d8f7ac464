#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/loop.hpp"
#include "hotrow/config.hpp"
#include "redis/reply.hpp"

namespace hotrow::redis {

// Lua whose text lives as long as the program.
class Script {
 public:
  explicit Script(std::string_view text);

  std::string_view text() const { return text_; }
  const std::string& sha() const { return sha_; }

 private:
  std::string_view text_;
  std::string sha_;
};

// One command or script call: `Command("HGET").key(hash).arg(field)`, `Command(script).key(a).key(b).arg(1)`.
// Keys come before arguments, and the first one chooses the node.
class Command {
 public:
  explicit Command(std::string_view name);
  explicit Command(const Script& script);

  Command& key(std::string_view name);
  Command& arg(std::string_view text);
  Command& arg(std::int64_t number);
  // Succeeds only once the configured number of replicas have its writes; short of that it is unknown.
  Command& replicated();

 private:
  friend class Client;

  const Script* script_ = nullptr;
  std::vector<std::string> words_;
  std::size_t keys_ = 0;
  bool replicated_ = false;
};

// A Redis deployment. Commands are pipelined. It reconnects when needed, and never sends a command twice
// unless Redis has said that it did not run.
class Client {
 public:
  // Blocks until Redis answers. A relative path starts at `folder`. Throws BadSetting.
  Client(Loop& loop, const RedisConfig& config, const std::filesystem::path& folder);
  ~Client();

  // From any thread; settled on the loop. Fails as
  //   unavailable      it did not run
  //   outcome_unknown  it was sent and no reply came, or too few replicas confirmed it
  //   rejected         Redis answered with an error, which is the detail
  Call<Reply> send(const Command& command, Deadline deadline);

  // Names the history of the server that holds `key`. It changes whenever that server may have lost writes,
  // as after a restart or a failover: its run id and replication id. Settled on the loop.
  Call<std::string> incarnation(std::string_view key, Deadline deadline);
  // As send(), but `unavailable` without being sent if the server is no longer that incarnation.
  Call<Reply> send_to(std::string_view incarnation, const Command& command, Deadline deadline);

  const std::string& prefix() const;

  // Fails what is under way, and stops an embedded server.
  Call<void> close();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace hotrow::redis
