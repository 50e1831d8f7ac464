#pragma once

#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/loop.hpp"
#include "commit/verdict.hpp"
#include "stock/entry_loader.hpp"
#include "stock/listing.hpp"
#include "stock/pool_batch.hpp"

namespace hotrow::stock {

// Stock's part in one transaction, over whichever pools its requests need: load, decide each request in
// memory, save. Its round trips do not grow with the number of requests. Every step blocks.
//
// Requests must get what they would get one by one. So a request that could see what earlier ones have
// decided, as through a `where` that names the count, first has that written and its rows read again.
class Batch {
 public:
  using Ids = EntryLoader::Ids;

  // Both must outlive it.
  Batch(sql::Connection& connection, const Pools& pools, Ids ids = Ids::looked_up);
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  // Locks the sources, and then whatever the requests need that nobody else has locked. Sources are locked in
  // one order everywhere: hotrow_stock, workflows by name, pools by name.
  void load(std::span<const Request* const> requests);
  // Whether the request's id is a reservation's, as opposed to unknown or a restock's.
  bool has_reservation(const Request& request);
  // Both take a request that was loaded.
  commit::Verdict<Reservation> decide(const Request& request);
  commit::Verdict<Adjusted> adjust(const Request& request);
  // Adds the writes to the user's tables that have been decided so far. The pipeline must run before save().
  void write_rows(sql::Pipeline& pipeline);
  // It may run statements to verify the writes. It then throws a refusal, or a failure that splits the batch.
  void save(sql::Pipeline& pipeline);
  // None if it has several pools.
  std::optional<commit::SourceTurn> turn() const {
    return batches_.size() == 1 ? std::optional(batches_.begin()->second.turn()) : std::nullopt;
  }

  // In place of all that: reads what the reserves of one pool need, outside any transaction and locking
  // nothing.
  BatchState peek(std::span<const Request* const> requests) &&;

 private:
  using Needs = std::map<std::string_view, std::vector<PoolBatch::Need>>;  // by pool

  // Null if the id has no entry, or could mean several.
  BatchState::Slot* slot_of(const Request& request);

  void open_pools();
  void open_missing_pool(const std::string& name);
  void load_expiry_actions(sql::Pipeline& pipeline);
  void load_candidates(Needs& needs);
  void read_tables(sql::Pipeline pipeline);
  void load_holds(std::span<const Request* const> requests);
  Needs needs_of(std::span<const Request* const> requests);
  void add_needs(Needs& needs, const Request& request);
  void add_record_needs(Needs& needs, const Entry& entry);

  std::optional<Error> find_unusable_pool(const Request& request, const BatchState::Slot* slot) const;
  template <class Answer>
  std::optional<commit::Verdict<Answer>> prepare(const Request& request);
  bool refresh_if_stale(const Request& request, const BatchState::Slot* slot);
  template <class Answer>
  commit::Verdict<Answer> to_verdict(std::variant<LockedRows, Result<Answer>> decision) const;
  commit::Verdict<Reservation> expire(const Request& request, const Entry& hold, std::size_t first_action);

  void verify_single_units();
  bool pools_may_share_rows() const;
  void verify(const std::string& pool, const std::map<RowKey, Item>& written, bool checks_reads);
  void verify_estimates(const Estimates& estimates, const ProbeValues& values, const Binding& binding);
  const Request& lone_request() const;
  const Entry::Item& line_of(const Request& request, const std::string& pool, const RowKey& row_key);
  void save_entries(sql::Pipeline& pipeline);

  sql::Connection& connection_;
  const Pools& pools_;
  const Ids ids_;
  const ReservationStore store_;
  EntryLoader entries_;
  BatchState state_;
  std::map<std::string, PoolBatch, std::less<>> batches_;  // for those of state_.pools that are not retired
  std::map<std::string, Error> unusable_;  // the pools that requests need, and that are not there
  std::vector<std::unique_ptr<ExpiryActions>> expiry_actions_;
  std::unordered_map<const Entry*, std::vector<Listing>>
      stored_listings_;  // as the locked entries were stored
  Deadline stepwise_until_;
  std::int64_t written_at_ = 0;  // by BatchState::move_count
  std::vector<const Request*> decided_;
};

}  // namespace hotrow::stock
