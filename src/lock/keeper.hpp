#pragma once

#include <atomic>
#include <memory>
#include <stop_token>
#include <unordered_map>

#include "lock/agenda.hpp"
#include "lock/store.hpp"

namespace hotrow::lock {

// The state behind a Lease. Any thread may read it.
struct Hold {
  // Signals the loss if its time has come, since after a pause the caller may run before the loop does.
  bool is_held();

  const Handle handle;
  const Duration lease;
  std::atomic<Deadline> safe_until;
  std::atomic<bool> is_released = false;
  std::stop_source loss;
};

// The watchdog: renews leases, and tells holders of loss by our own clock. For the loop only.
class Keeper {
 public:
  Keeper(Stores stores, Scope& scope, Store& store, Agenda& agenda)
      : stores_(stores), scope_(scope), store_(store), agenda_(agenda) {}

  std::shared_ptr<Hold> keep(Grant grant, const LockOptions& options);
  Call<void> renew(std::shared_ptr<Hold> hold);
  Call<void> release(std::shared_ptr<Hold> hold);
  // Every holder is told of loss. Its lock is left to lapse, since it may still be at work.
  void close();

 private:
  struct Kept {
    Kept(Keeper& keeper, const std::shared_ptr<Hold>& hold);

    std::optional<Deadline> ends;  // of a fixed lease
    Agenda::Timer renewal;
    Agenda::Timer lapse;
  };

  Call<void> refresh(std::shared_ptr<Hold> hold);
  void plan(const std::shared_ptr<Hold>& hold, const Grant& grant);
  void lose(std::shared_ptr<Hold> hold);

  Stores stores_;
  Scope& scope_;
  Store& store_;
  Agenda& agenda_;
  std::unordered_map<std::shared_ptr<Hold>, Kept> kept_;
  bool is_closed_ = false;
};

}  // namespace hotrow::lock
