#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>

#include "hotrow/call.hpp"
#include "hotrow/config.hpp"

namespace hotrow {
namespace lock {
class Service;
struct LeaseState;
}  // namespace lock

enum class LockMode { exclusive, shared };

struct LockOptions {
  LockMode mode = LockMode::exclusive;
  Duration wait{};                // may be `forever`
  std::optional<Duration> lease;  // from the grant, and not renewed
  // Without a fixed lease, the lock is taken for this long and renewed until it is released.
  Duration watchdog = std::chrono::seconds(30);
};
static_assert(std::is_trivially_copyable_v<LockOptions>, "or g++ 12 miscompiles it inside a co_await");

struct LockStatus {
  std::optional<LockMode> mode;  // none when it is free
  std::int64_t holders = 0;
  std::int64_t waiters = 0;
  std::optional<Duration> expires_in;
};

// One grant of a lock. Dropping it releases the lock, without waiting for Redis to answer.
// Any thread may use it. Once it has been moved from, it may only be dropped or assigned to.
class [[nodiscard]] Lease {
 public:
  Lease(std::shared_ptr<lock::Service> service, std::shared_ptr<lock::LeaseState> state);
  Lease(Lease&&) noexcept = default;
  Lease& operator=(Lease other) noexcept;
  ~Lease();

  // Higher than that of every earlier grant of this name.
  std::int64_t token() const;
  // Stops before the lease can have lapsed on the server, or as soon as Redis says that it is gone. Releasing
  // does not stop it. Its callbacks must not block.
  std::stop_token lost() const;
  // Neither lost nor released. It reads the clock itself, so it is right even straight after a pause.
  bool is_held() const;

  // Starts the lease again. Both are `not_held` once it is lost or released.
  Call<void> renew() const;
  Call<void> release() const;

 private:
  std::shared_ptr<lock::Service> service_;
  std::shared_ptr<lock::LeaseState> state_;
};

}  // namespace hotrow
