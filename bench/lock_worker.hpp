// A process of the lock benchmark, as RedissonWorker.java is. It reports "ready" on the Redis list
// `<space>reports`, and then carries out the orders on `<space>orders`:
//
//   threads N MS HOLD_MS WHAT      N threads take WHAT again and again for MS; reports every wait, in µs
//   coroutines N MS HOLD_MS WHAT   the same without threads
//   keep N MS                      holds N leases for MS; reports "held", the µs of CPU used, and "released"
//
// WHAT is a `lock`, a `semaphore` of 8 permits with leases, a `wide-limit` that refuses nothing, or a
// `narrow-limit` of 1,000 a second. Redisson also has a `bare-semaphore`, without leases.
#pragma once

#include <string>

#include "hotrow/client.hpp"
#include "redis/client.hpp"

namespace hotrow::bench {

class LockWorker {
 public:
  // It forks, so no other thread may be running.
  LockWorker(const RedisConfig& redis, const std::string& space);
  LockWorker(const LockWorker&) = delete;
  ~LockWorker();

 private:
  pid_t pid_;
};

redis::Reply run_command(const Client& client, const redis::Command& command);
void push(const Client& client, const std::string& list, const std::string& text);
// Throws if nothing comes for some minutes.
std::string pop(const Client& client, const std::string& list);

}  // namespace hotrow::bench
