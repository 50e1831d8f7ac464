#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include "hotrow/lock.hpp"

namespace hotrow {

// A lock for plain threads, for std::unique_lock, std::shared_lock and std::scoped_lock. It is renewed until
// it is unlocked. A thread may lock it again, through any Mutex of the same client and name, and may add a
// shared hold to an exclusive one but not the reverse. A Mutex is cheap to copy and safe to use from any
// thread.
//
// Locking blocks. It throws Exception for every failure but a lock that is busy.
class Mutex {
 public:
  Mutex(std::shared_ptr<lock::Service> service, std::string name, Duration watchdog)
      : service_(std::move(service)), name_(std::move(name)), watchdog_(watchdog) {}

  void lock() const { take(LockMode::exclusive, forever); }
  bool try_lock() const { return take(LockMode::exclusive, {}); }
  bool try_lock_for(auto wait) const { return take(LockMode::exclusive, to_wait(wait)); }
  bool try_lock_until(auto time) const { return try_lock_for(time - decltype(time)::clock::now()); }
  // It does not fail when the lease was lost or Redis is down.
  void unlock() const;

  void lock_shared() const { take(LockMode::shared, forever); }
  bool try_lock_shared() const { return take(LockMode::shared, {}); }
  bool try_lock_shared_for(auto wait) const { return take(LockMode::shared, to_wait(wait)); }
  bool try_lock_shared_until(auto time) const {
    return try_lock_shared_for(time - decltype(time)::clock::now());
  }
  void unlock_shared() const { unlock(); }

  // Those of this thread's Lease. They and unlock() throw `not_held` on a thread that has not locked it.
  std::int64_t token() const;
  std::stop_token lost() const;

 private:
  static Duration to_wait(std::chrono::duration<double, std::milli> wait);
  bool take(LockMode mode, Duration wait) const;

  std::shared_ptr<lock::Service> service_;
  std::string name_;
  Duration watchdog_;
};

}  // namespace hotrow
