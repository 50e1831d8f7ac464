#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/metrics.hpp"
#include "lock/multi_acquirer.hpp"
#include "lock/watchdog.hpp"

namespace hotrow::lock {

// A client's locks at work. Any thread may call it, and every call settles on the loop.
class Service {
 public:
  Service(Context context, const Config& config);

  // A lock that this process keeps. The Lease holds on to `self`, which must keep the service alive.
  static Call<Lease> lock(const std::shared_ptr<Service>& self, std::vector<std::string> names,
                          LockOptions options);
  // As Lease::renew() and Lease::release().
  Call<void> renew(std::shared_ptr<LeaseState> state);
  Call<void> release(std::shared_ptr<LeaseState> state);

  // A lock that whoever has its handle keeps.
  Call<Grant> acquire(std::vector<std::string> names, Request request);
  // Both fail as `not_held` once the grant has ended. Without `lease`, renew() uses the one it was acquired
  // with.
  Call<Grant> renew(Handles handles, std::optional<Duration> lease);
  Call<void> release(Handles handles);
  // For a grant that never reached its caller.
  Call<void> withdraw(Handles handles);

  // Changes nothing.
  Call<LockStatus> status(std::string name);
  // Makes the name's later tokens higher than `token`.
  Call<void> raise_last_token(std::string name, std::int64_t token);

  // The fenced transactions that are under way. For the loop only.
  Scope& transactions() { return transactions_; }

  // Lets those transactions finish. Then it ends every wait, tells every holder of loss, and ends once what
  // is under way in Redis has.
  Call<void> close();

  HotKeys hot_keys;  // of the calls with a handle

 private:
  Call<Lease> to_lease(std::weak_ptr<Service> self, Call<Grant> granting, LockOptions options);
  Call<Grant> renew_or_free(Handles handles, std::optional<Duration> lease);
  std::optional<Error> check_acquire(const std::vector<std::string>& names, const Request& request) const;
  std::optional<Error> check_keys(const Handles& handles) const;
  std::optional<Error> check_keys(const std::string& name) const;
  // Starts `work` on the loop, where close() waits for it.
  template <class T, class Work>
  Call<T> run(Work work);

  Context context_;
  const bool needs_replicas_;
  Scope transactions_;
  Scope scope_;
  Store store_;
  TimerQueue timer_queue_;
  Acquirer acquirer_;
  MultiAcquirer multi_acquirer_;
  Watchdog watchdog_;
};

}  // namespace hotrow::lock
