#include "hotrow/mutex.hpp"

#include <map>
#include <tuple>

#include "base/limits.hpp"
#include "lock/service.hpp"

namespace hotrow {
namespace {

struct ThreadLease {
  Lease lease;
  LockMode mode;
  std::size_t depth = 1;
};

// A thread that ends releases what it still holds.
thread_local std::map<std::pair<const lock::Service*, std::string>, ThreadLease> thread_leases;

auto own_lease(const lock::Service* service, const std::string& name) {
  const auto found = thread_leases.find({service, name});
  if (found == thread_leases.end()) throw Exception(Code::not_held, "this thread has not locked the mutex");
  return found;
}

void reenter(ThreadLease& owned, LockMode mode) {
  if (owned.mode == LockMode::shared && mode == LockMode::exclusive)
    throw Exception(Code::invalid_request, "this thread holds the mutex shared, and would wait for itself");
  if (!owned.lease.is_held()) throw Exception(lock::not_held_error());
  ++owned.depth;
}

}  // namespace

void Mutex::unlock() const {
  const auto owned = own_lease(service_.get(), name_);
  // A lease that cannot be released lapses by itself.
  if (--owned->second.depth == 0) std::ignore = thread_leases.extract(owned).mapped().lease.release().get();
}

std::int64_t Mutex::token() const { return own_lease(service_.get(), name_)->second.lease.token(); }

std::stop_token Mutex::lost() const { return own_lease(service_.get(), name_)->second.lease.lost(); }

Duration Mutex::to_wait(std::chrono::duration<double, std::milli> wait) {
  if (wait >= limits::duration) return forever;
  return wait > wait.zero() ? std::chrono::ceil<Duration>(wait) : Duration::zero();
}

bool Mutex::take(LockMode mode, Duration wait) const {
  detail::require_blocking_allowed();
  if (const auto held = thread_leases.find({service_.get(), name_}); held != thread_leases.end()) {
    reenter(held->second, mode);
    return true;
  }
  auto lease =
      lock::Service::lock(service_, {name_}, {.mode = mode, .wait = wait, .watchdog = watchdog_}).get();
  if (!lease && lease.error().code == Code::busy) return false;
  thread_leases.try_emplace({service_.get(), name_}, std::move(lease).value(), mode);
  return true;
}

}  // namespace hotrow
