#pragma once

#include <map>
#include <span>
#include <vector>

#include "commit/row_loader.hpp"
#include "event/outbox.hpp"
#include "stock/binding.hpp"
#include "stock/pool_store.hpp"

namespace hotrow::stock {

// One pool's statements in a Batch: its source, its rows, and its users' counts. Each method only adds
// statements to a pipeline, which must run before the next step.
class PoolBatch {
 public:
  // A row that the batch may read or change.
  struct Need {
    const RowKey* key = nullptr;
    const std::string* user = nullptr;  // whose counts of the row it needs, if anyone's
    bool takes = false;                 // it may take units, and so faces `where` and the limit
    const std::optional<std::string>* data = nullptr;
    const Entry::Item* line = nullptr;    // if an entry has it
    const OrderLine* filtered = nullptr;  // in place of `key`
    const Request* request = nullptr;
    bool is_counted = false;  // its entry counts against an allowance, even if the pool has lost its limit
  };
  using Needs = std::span<const Need>;

  // Both must outlive it.
  PoolBatch(const Binding& binding, PoolState& state);

  const Binding& binding() const { return binding_; }

  // The steps of loading, in this order.
  void lock_source(sql::Pipeline& pipeline) { outbox_.lock(pipeline); }
  // Gives the database's time, once the source is locked. Throws as sql::SourceLock::now() does.
  Time start();
  // Reads the rows, and locks those that are free unless `lock` is `none`. It may be repeated with more
  // needs.
  void select_rows(sql::Pipeline& pipeline, Needs needs, sql::Lock lock = sql::Lock::skip);
  // Locks enough rows for the needs that have filters. Then reads the rest of the matching rows where those
  // are too few.
  void select_candidates(sql::Pipeline& pipeline, Needs needs, Time now);
  void select_other_candidates(sql::Pipeline& pipeline, Time now);
  // The same needs, with the rows that each filter is likely to get in its place.
  std::vector<Need> with_likely_rows(Needs needs);
  // Tells the locked rows from the missing ones. If units may come back, it asks whether rows can be hidden.
  void select_unlocked_rows(sql::Pipeline& pipeline, bool may_give_back);
  // These two read what `per_user` counts, and the expressions. No need may have a filter any more.
  void select_user_counts(sql::Pipeline& pipeline, Needs needs);
  void select_estimates(sql::Pipeline& pipeline, Needs needs);
  // Turns the values that have been read into estimates.
  void finish_loading();

  // The same needs, with every row that each filter could still get in its place.
  std::vector<Need> with_all_candidates(Needs needs);
  // Whether what the batch has decided may have changed what these needs read. `move_count` is
  // BatchState::move_count.
  bool is_stale(Needs needs, std::int64_t move_count);
  // Reads that again. It must follow the writes of every pool.
  void refresh(sql::Pipeline& pipeline, Needs needs, std::int64_t move_count);

  // Writes to the user's tables what has been decided since the last call.
  void write_rows(sql::Pipeline& pipeline, Time now);
  // Whether those writes give the entries keys, which must be known before the entries are saved.
  bool gives_record_keys() const;
  // Reads the locked rows as the writes have left them.
  void select_written_rows(sql::Pipeline& pipeline, std::map<RowKey, Item>& found);
  // Evaluates again the expressions that are at stake. Returns whether there are any.
  bool select_outcomes(sql::Pipeline& pipeline);
  // What select_outcomes() has read.
  const ProbeValues& values() const { return values_; }
  const ProbeValues& user_values() const { return user_values_; }
  // Saves the users' counts and the events.
  void save(sql::Pipeline& pipeline);
  commit::SourceTurn turn() const { return outbox_.turn(state_.events); }

 private:
  bool is_stale(const Item& item, std::int64_t move_count) const;
  void select_records(sql::Pipeline& pipeline, Needs needs);
  const RowKey& counted_as(const Need& need);
  void add_candidate(PoolState::Candidates& candidates, const RowKey& row_key, Item item);
  void log_shortfalls() const;

  const Binding& binding_;
  PoolState& state_;
  const PoolStore store_;
  event::Outbox outbox_;
  commit::RowLoader<Item> rows_;
  std::map<PoolState::Search, std::size_t> search_limits_;
  ProbeValues values_;
  ProbeValues user_values_;
};

}  // namespace hotrow::stock
