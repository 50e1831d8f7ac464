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
#include "stock/endpoint.hpp"
#include "stock/expiry.hpp"
#include "stock/gate.hpp"
#include "stock/level_reader.hpp"
#include "stock/request.hpp"

namespace hotrow::stock {

// One pool at work: its changes, its reads, its expiry and its retention.
class Service final : public Endpoint {
 public:
  // `pools` must outlive it.
  Service(Context context, const Pools& pools, Binding binding);

  // Starts to expire holds. Every pool and hook must have been added to `pools`.
  void start_expiry();

  // All from any thread.
  // A valid request, straight to SQL. Those of one thread are decided in order, unless one meets a lock.
  Call<Reservation> submit(Request request);
  // `is_count` says of each item whether its quantity is a count or a difference.
  Call<Adjusted> adjust(Request request, std::vector<Line> items, const std::vector<bool>& is_count);
  Call<ReservationPage> reservations(const ReservationQuery& query);
  Call<std::vector<Level>> levels(std::vector<Key> keys, LevelOptions options) {
    return levels_.levels(std::move(keys), std::move(options));
  }
  // As Feature::catch_up().
  Call<void> catch_up(Deadline deadline) { return expiry_.value().catch_up(deadline); }
  Call<void> close() override;

  const Binding& binding() const { return *binding_; }
  Current<Binding>& current_binding() { return binding_; }
  event::Feed& feed() { return feed_; }

  HotKeys hot_keys;
  std::atomic<std::uint64_t> intake_orders = 0;  // read from Kafka so far
  std::atomic<std::int64_t> intake_lag = 0;      // messages without a verdict, in this instance's partitions

 private:
  Call<Reservation> admit(Request request) override;
  sql::Workload reads() const override { return {.source = binding_->table().table().identity}; }
  commit::Feature adjustment_feature() const;
  Call<void> forget_finished();

  Current<Binding> binding_;
  event::Feed feed_;
  LevelReader levels_;
  commit::GroupCommit<Request, Adjusted> adjustments_;
  std::optional<Expiry> expiry_;
  std::optional<Gate> gate_;
  Ticker retention_;
};

}  // namespace hotrow::stock
