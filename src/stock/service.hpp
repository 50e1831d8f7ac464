#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/current.hpp"
#include "base/hot_keys.hpp"
#include "event/feed.hpp"
#include "sql/group_commit.hpp"
#include "stock/binding.hpp"
#include "stock/gate.hpp"
#include "stock/request.hpp"
#include "stock/stats.hpp"
#include "stock/store.hpp"

namespace hotrow::stock {

// One pool at work: its queue of changes, its reads, and the chores of expiry and retention.
class Service {
 public:
  Service(Context context, Binding binding);

  // All from any thread.
  Call<Reservation> change(Request request, std::vector<Line> items = {});
  // A valid request, straight to SQL.
  Call<Reservation> submit(Request request);
  Call<Reservation> reservation(std::string id);
  Call<std::vector<Level>> levels(std::vector<Key> keys);
  // With the rows of `keys`, and then the table's first ones, up to `rows` in all.
  Call<PoolStats> stats(std::vector<RowKey> keys, std::size_t rows);
  bool is_full() const { return changes_.is_full(); }
  Call<void> close();

  const Binding& binding() const { return *binding_; }
  Current<Binding>& current_binding() { return binding_; }
  event::Feed& feed() { return feed_; }
  const Batching& batching() { return changes_.batching(); }

  HotKeys hot_keys;
  std::atomic<std::uint64_t> intake_orders = 0;  // read from Kafka so far
  std::atomic<std::int64_t> intake_lag = 0;      // messages without a verdict, in this instance's partitions

 private:
  Call<void> settle_holds();
  Call<void> forget_finished();

  const Context context_;
  Current<Binding> binding_;
  event::Feed feed_;
  const ReservationStore store_;
  sql::GroupCommit<Request, Reservation> changes_;
  std::optional<Gate> gate_;
  std::unordered_set<std::string> settling_;            // ids that settle_holds() has submitted
  std::deque<std::pair<Deadline, std::string>> stuck_;  // of those, the rejected ones, and when to try again
  std::map<std::string, Error> unsettled_;  // why the last try failed, for holds that are still due
  Ticker settler_;
  Ticker forgetter_;
};

}  // namespace hotrow::stock
