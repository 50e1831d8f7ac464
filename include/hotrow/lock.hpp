#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>

#include "hotrow/call.hpp"
#include "hotrow/config.hpp"

namespace hotrow {
namespace lock {
class Service;
struct LeaseState;
}  // namespace lock

// A lock has one exclusive holder, or any number of shared ones.
enum class LockMode { exclusive, shared };

// How to take a lock. A duration that is out of range makes the call `invalid_request`.
struct LockOptions {
  LockMode mode = LockMode::exclusive;
  Duration wait{};                // before the call is `busy`; may be `forever`
  std::optional<Duration> lease;  // from the grant, and not renewed
  // Without a fixed lease, the lock is taken for this long and renewed until it is released.
  Duration watchdog = std::chrono::seconds(30);
  // More than one makes the name a semaphore: that many may hold it at once. The mode must be exclusive. The
  // call is `invalid_request` while the name is held with another number.
  std::int64_t permits = 1;
};
static_assert(std::is_trivially_copyable_v<LockOptions>, "or g++ 12 miscompiles it inside a co_await");

// A lock as Redis had it at one moment, for all clients together.
struct LockStatus {
  std::optional<LockMode> mode;  // none when it is free
  std::int64_t holders = 0;
  std::int64_t waiters = 0;
  std::optional<Duration> expires_in;   // none when it is free
  std::optional<std::int64_t> permits;  // of a semaphore that is held, whose mode is shared
};

// The fencing token of each name of a grant.
using LockTokens = std::map<std::string, std::int64_t>;

// One grant of a lock, of a semaphore's permit, or of all the names of a multi-lock. Dropping it releases
// the grant, without waiting for Redis to answer.
// Any thread may use it. Once it has been moved from, it may only be dropped or assigned to.
class [[nodiscard]] Lease {
 public:
  // For hotrow itself. Get a Lease from Client::lock().
  Lease(std::shared_ptr<lock::Service> service, std::shared_ptr<lock::LeaseState> state);
  Lease(Lease&&) noexcept = default;
  // Releases the lock that this Lease had before.
  Lease& operator=(Lease other) noexcept;
  ~Lease();

  // The fencing token: higher than that of every earlier grant of this name. A multi-lock gives that of the
  // first name in tokens().
  std::int64_t token() const;
  LockTokens tokens() const;
  // Stops before the lease can have lapsed on the server, or as soon as Redis says that it is gone. Releasing
  // does not stop it. Its callbacks must not block.
  std::stop_token lost() const;
  // Neither lost nor released. It reads the clock itself, so it is right even straight after a pause.
  bool is_held() const;

  // Starts the lease again, which only a fixed lease needs. It is `not_held` once the lock is lost or
  // released, and `unavailable` or `outcome_unknown` if Redis fails.
  Call<void> renew() const;
  // Passes the lock to its next waiter, and fails as renew() does. Whatever the result, the lease is no
  // longer renewed, and after a failure of Redis hotrow keeps trying to release it for a while.
  Call<void> release() const;

 private:
  std::shared_ptr<lock::Service> service_;
  std::shared_ptr<lock::LeaseState> state_;
};

}  // namespace hotrow
