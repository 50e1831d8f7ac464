#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "base/current.hpp"
#include "base/metrics.hpp"
#include "commit/group_commit.hpp"
#include "event/feed.hpp"
#include "sql/database.hpp"
#include "stock/binding.hpp"
#include "stock/expiry.hpp"
#include "stock/gate.hpp"
#include "stock/request.hpp"
#include "stock/stats.hpp"
#include "stock/store.hpp"

namespace hotrow::stock {

// One pool at work: its queue of changes, its reads, and its expiry and its retention.
class Service {
 public:
  Service(Context context, Binding binding);

  // All from any thread.
  Call<Reservation> change(Request request, std::vector<Line> items = {});
  // A valid request, straight to SQL. Those of one thread are decided in order, unless one meets a lock.
  Call<Reservation> submit(Request request);
  Call<Reservation> reservation(std::string id);
  Call<std::vector<Level>> levels(std::vector<Key> keys);
  // With the rows of `keys`, and then the table's first ones, up to `rows` in all.
  Call<PoolStats> stats(std::vector<RowKey> keys, std::size_t rows);
  // Whether an order of about this size has just been refused as `overloaded`, and the next would be.
  bool is_full(std::size_t request_bytes) const {
    return changes_.is_full(commit::lane_for({.bytes = request_bytes}));
  }
  Call<void> close();

  const Binding& binding() const { return *binding_; }
  Current<Binding>& current_binding() { return binding_; }
  event::Feed& feed() { return feed_; }
  const Batching& batching() { return changes_.batching(); }

  HotKeys hot_keys;
  std::atomic<std::uint64_t> intake_orders = 0;  // read from Kafka so far
  std::atomic<std::int64_t> intake_lag = 0;      // messages without a verdict, in this instance's partitions

 private:
  sql::Workload reads() const { return {.source = binding_->table().table().identity}; }
  Call<void> forget_finished();

  const Context context_;
  Current<Binding> binding_;
  event::Feed feed_;
  const ReservationStore store_;
  commit::GroupCommit<Request, Reservation> changes_;
  Expiry expiry_;
  std::optional<Gate> gate_;
  Ticker retention_;
};

}  // namespace hotrow::stock
