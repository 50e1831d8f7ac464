#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "base/loop.hpp"
#include "hotrow/config.hpp"
#include "redis/command.hpp"
#include "redis/reply.hpp"
#include "redis/subscription.hpp"

namespace hotrow::redis {

// A Redis deployment. Commands are pipelined. It reconnects when needed, and never sends a command twice
// unless Redis has said that it did not run. Commands under way at the same time may run in any order.
class Client {
 public:
  // Blocks until Redis answers. A relative path starts at `folder`. Throws BadSetting.
  Client(Loop& loop, const RedisConfig& config, const std::filesystem::path& folder);
  // close() must have ended.
  ~Client();

  // From any thread; ends on the loop. Fails as
  //   unavailable      it did not run
  //   overloaded       it did not run, since too many commands are under way
  //   outcome_unknown  it was sent and no reply came, or too few replicas confirmed it
  //   rejected         Redis answered with an error, which is the detail
  Call<Reply> send(const Command& command, Deadline deadline);

  // Names the history of the server that has `key`. It changes whenever that server may have lost writes,
  // as after a restart or a failover: its run id and replication id. If INFO is denied, it changes with every
  // reconnect and differs between clients. It costs a round trip.
  Call<std::string> incarnation(std::string_view key, Deadline deadline);
  // As send(), but `unavailable` without having run if the server is no longer that incarnation.
  // Only a script notices a change that left the connection open; incarnation() then gives the new one.
  Call<Reply> send_to(std::string_view incarnation, const Command& command, Deadline deadline);

  // From any thread. It does not call `listener` itself.
  Subscription subscribe(Channels channels, Listener listener);

  // Deletes every key under the prefix, on every primary. From any thread.
  Call<void> delete_own_keys(Deadline deadline);

  // The setting redis.prefix, which callers put before their keys. Any thread may call these two.
  const std::string& prefix() const;
  bool is_cluster() const;

  // Fails what is under way, and stops an embedded server.
  Call<void> close();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hotrow::redis
