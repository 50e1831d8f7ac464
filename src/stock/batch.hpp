#pragma once

#include <span>
#include <vector>

#include "base/loop.hpp"
#include "commit/verdict.hpp"
#include "event/outbox.hpp"
#include "stock/binding.hpp"
#include "stock/request.hpp"
#include "stock/store.hpp"

namespace hotrow::stock {

// A statement that waits for a row that a Batch of this pool has found locked. None if `table` is not its
// own.
std::optional<std::string> wait_statement(const Binding& binding, const std::string& table,
                                          const RowKey& key);

// A pool's part in one transaction: load, decide each request in memory, save.
// However many requests it has, loading takes one round trip for new orders, and at most four.
//
// Requests must get what they would get one by one. So a request that could see what earlier ones have
// decided, as through a `where` that names the count, first has that written and its rows read again.
class Batch {
 public:
  // With `presumed_new`, an order whose id is taken gets a wrong verdict, which the primary key keeps from
  // being saved.
  enum class Ids { looked_up, presumed_new };

  Batch(sql::Connection& connection, const Binding& binding, Ids ids = Ids::looked_up);

  // Locks the source row, and then whatever the requests need that nobody else has locked.
  void load(std::span<const Request* const> requests);
  bool has_reservation(const std::string& id) const;
  commit::Verdict<Reservation> decide(const Request& request);
  // Adds the writes to the user's tables that have been decided so far. The pipeline must run before save().
  void write_rows(sql::Pipeline& pipeline);
  void save(sql::Pipeline& pipeline);

  // In place of all that: reads what reserves need, outside any transaction and locking nothing.
  BatchState peek(std::span<const Request* const> requests) &&;

 private:
  std::vector<const Entry*> lock_entries(const std::map<std::string, std::size_t>& sizes);
  void select_entries(sql::Pipeline& pipeline, const std::vector<std::string>& ids, sql::Lock lock);
  void select_user_keys(sql::Pipeline& pipeline, std::span<const Request* const> requests);
  void select_allowances(sql::Pipeline& pipeline, std::span<const Request* const> requests);
  void select_records(sql::Pipeline& pipeline, std::span<const Request* const> requests);

  bool needs_fresh_state(const Request& request);
  bool is_stale(const Item& item) const;
  void refresh(const Request& request);
  void select_to_verify(sql::Pipeline& pipeline, std::vector<RowKey>& keys);
  void log_shortfalls() const;

  sql::Connection& connection_;
  const Binding& binding_;
  const Ids ids_;
  ReservationStore store_;
  event::Outbox outbox_;
  BatchState state_;
  std::map<std::string, commit::Postponed> postponed_;  // ids that exist, but that this batch cannot amend
  Deadline stepwise_until_;
  std::int64_t written_at_ = 0;  // by BatchState::changes
  std::size_t decided_ = 0;
  bool has_orders_ = false;
};

}  // namespace hotrow::stock
