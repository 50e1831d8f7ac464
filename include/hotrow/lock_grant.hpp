// Locks that are kept by whoever has their handle, as the routes under /v1/locks give them out. For a lock
// that this process keeps and renews, use Client::lock().
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hotrow/call.hpp"
#include "hotrow/lock.hpp"

namespace hotrow {
namespace lock {
class Service;
}

// How to acquire a lock: `{.wait = 5s, .lease = 1min}`.
struct GrantOptions {
  LockMode mode = LockMode::exclusive;
  Duration wait{};  // for the lock to become free
  Duration lease = std::chrono::seconds(30);
  std::int64_t permits = 1;  // as in LockOptions
};

// One grant of a lock. Dropping it releases nothing: the lock stays until release() or the end of its lease.
struct LockGrant {
  std::string handle;      // all that it takes to renew or release the lock, on any instance
  std::int64_t token = 0;  // higher than that of every earlier grant of this name; 0 for a multi-lock
  LockTokens tokens;       // of a multi-lock, and otherwise empty
  // The lease lasts at least until `since + left`.
  std::chrono::steady_clock::time_point since;
  Duration left{};
};

// A LockGrants is cheap to copy and safe to use from any thread. Each call is `invalid_request` for a bad
// name, handle or duration, and `unavailable` while Redis does not answer.
class LockGrants {
 public:
  // Client::lock_grants() makes one.
  explicit LockGrants(std::shared_ptr<lock::Service> service) : service_(std::move(service)) {}

  // Fails as `busy` when the wait runs out, and as `cancelled` if the wait is cancelled. The same `id` again
  // gives the grant that it has, or `id_reused` if the mode differs.
  Call<LockGrant> acquire(std::string name, GrantOptions options = {},
                          std::optional<std::string> id = {}) const;
  // As acquire(), for all the names or none. The grant ends when any of its names is lost, and the renew() or
  // release() that finds that out frees the others.
  Call<LockGrant> acquire_all(std::vector<std::string> names, GrantOptions options = {},
                              std::optional<std::string> id = {}) const;
  // Restarts the lease, with a new length if one is given. It is `not_held` once the lease has ended.
  Call<LockGrant> renew(std::string_view handle, std::optional<Duration> lease = {}) const;
  // Frees the lock. It is `not_held` once the lease has ended.
  Call<void> release(std::string_view handle) const;
  // Gives up a grant whose handle never reached the caller that asked for it.
  Call<void> withdraw(std::string_view handle) const;

 private:
  std::shared_ptr<lock::Service> service_;
};

}  // namespace hotrow
