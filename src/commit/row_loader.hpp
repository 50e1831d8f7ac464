#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/matched_rows.hpp"
#include "sql/connection.hpp"

namespace hotrow::commit {

// Loads a batch's rows without waiting for any, and tells a locked row from a missing one: a row that SKIP
// LOCKED leaves out and a plain read finds is locked by someone else, and gets `locked_elsewhere`.
//
// Each call only adds statements to a pipeline, which must run before the next call and while this exists.
template <class Row>
class RowLoader {
 public:
  using OnRow = std::function<void(std::size_t index, RowKey own_key, Row row)>;
  // Adds a statement that calls `on_row` for each of the keys that has a row.
  using Select = std::function<void(sql::Pipeline&, std::span<const RowKey> keys, sql::Lock, OnRow on_row)>;

  RowLoader(MatchedRows<Row>& rows, Select select) : rows_(rows), select_(std::move(select)) {}

  // Asks for these rows too, and locks those of all that have been asked for which are free.
  void lock(sql::Pipeline& pipeline, const std::vector<RowKey>& keys) {
    ask(pipeline, keys, sql::Lock::skip);
  }
  // The same, or with `none` only a read.
  void ask(sql::Pipeline& pipeline, const std::vector<RowKey>& keys, sql::Lock lock) {
    keys_.insert(keys_.end(), keys.begin(), keys.end());
    select_rest(pipeline, lock);
  }

  // Reads the rows that lock() has not got. Returns whether there are any to look for.
  bool read_unlocked(sql::Pipeline& pipeline) {
    select_rest(pipeline, sql::Lock::none);
    return !keys_.empty();
  }

  // After read_unlocked(): the keys that have no row.
  std::vector<RowKey> missing() const { return rows_.unmatched(keys_); }

 private:
  void select_rest(sql::Pipeline& pipeline, sql::Lock lock) {
    keys_ = rows_.unmatched(std::move(keys_));
    select_(pipeline, keys_, lock, [this, lock](std::size_t index, const RowKey& own_key, Row row) {
      row.locked_elsewhere = lock == sql::Lock::none;
      rows_.add(keys_[index], own_key, std::move(row));
    });
  }

  MatchedRows<Row>& rows_;
  const Select select_;
  std::vector<RowKey> keys_;
};

}  // namespace hotrow::commit
