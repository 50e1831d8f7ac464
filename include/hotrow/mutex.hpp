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
// shared lock to an exclusive one; the reverse throws `invalid_request`. A Mutex is cheap to copy and safe to
// use from any thread.
//
// Locking blocks. It throws Exception for every failure but a lock that is busy, and std::logic_error on the
// client's own thread, as in a callback of Call::then(). A thread that ends releases its locks.
class Mutex {
 public:
  // For hotrow itself. Get a Mutex from Client::mutex().
  Mutex(std::shared_ptr<lock::Service> service, std::string name, Duration watchdog)
      : service_(std::move(service)), name_(std::move(name)), watchdog_(watchdog) {}

  // Waits for as long as it takes to be the exclusive holder.
  void lock() const { take(LockMode::exclusive, forever); }
  // These three give false if the lock is busy: now, after a std::chrono duration, or at a time point.
  bool try_lock() const { return take(LockMode::exclusive, {}); }
  bool try_lock_for(auto wait) const { return take(LockMode::exclusive, to_wait(wait)); }
  bool try_lock_until(auto time) const { return try_lock_for(time - decltype(time)::clock::now()); }
  // Undoes one locking by this thread. The last releases the lock, and blocks until Redis has answered. It
  // does not fail when the lease was lost or Redis is down.
  void unlock() const;

  // The same five, for a shared holder.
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
