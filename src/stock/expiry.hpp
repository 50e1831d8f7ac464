#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_set>

#include "commit/group_commit.hpp"
#include "stock/binding.hpp"
#include "stock/pool_store.hpp"
#include "stock/request.hpp"

namespace hotrow::stock {

// Finishes the holds that are due: it expires the overdue ones, and confirms those that callers have claimed.
//
// It reads them a batch at a time into the commit path's background lane, which shares the pool's time with
// the orders. When more are due than one batch takes, one instance does the work under a lease. The lease
// only saves effort, for finishing a hold twice does nothing.
class Expiry {
 public:
  using Changes = commit::GroupCommit<Request, Reservation>;

  // `changes` must be closed after it, and destroyed only when both have closed.
  Expiry(Context context, const Binding& binding, Changes& changes);

  // From any thread. Finishes the holds that are due now, without waiting for the next round.
  Call<void> catch_up(Deadline deadline);
  Call<void> close() { return ticker_.close(); }

 private:
  Call<void> finish_due_holds();
  void release_stuck_holds();
  Call<DueHolds> read_next(DueHolds::Position after);
  Call<bool> keep_lease();
  void finish(const std::string& id);

  const Context context_;
  const std::string pool_;
  const std::string source_;
  const PoolStore store_;
  Changes& changes_;

  // All on the loop.
  std::int64_t lease_ = 0;  // ours, as it is stored
  Deadline renew_lease_at_;
  std::unordered_set<std::string> submitted_;           // and not yet answered, or among the stuck
  std::deque<std::pair<Deadline, std::string>> stuck_;  // those that failed alone, and when to try again
  std::size_t stuck_at_once_ = 1;
  std::map<std::string, Error> failures_;  // of the last try, for holds that are still due
  Ticker ticker_;
};

}  // namespace hotrow::stock
