#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>
#include <vector>

#include "base/key.hpp"

namespace hotrow {

// The rows that the database has matched to some keys: each row once, under however many spellings.
template <class Row>
class MatchedRows {
 public:
  // A row that is here already stays as it is.
  void add(const RowKey& asked, const RowKey& own, Row row) {
    rows_.emplace(own, std::move(row));
    own_keys_[asked] = own;
    own_keys_[own] = own;
  }

  // The row that `key` has matched, or null.
  Row* find(const RowKey& key) {
    const auto own = own_keys_.find(key);
    return own == own_keys_.end() ? nullptr : &rows_.at(own->second);
  }

  // The key as its row has it, or as it is if it has no row.
  const RowKey& own_key(const RowKey& key) const {
    const auto own = own_keys_.find(key);
    return own == own_keys_.end() ? key : own->second;
  }

  // Those of `keys` that have no row here, each once and in order.
  std::vector<RowKey> unmatched(std::vector<RowKey> keys) const {
    std::erase_if(keys, [&](const RowKey& key) { return own_keys_.contains(key); });
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    return keys;
  }

  const std::map<RowKey, Row>& all() const { return rows_; }
  std::map<RowKey, Row>& all() { return rows_; }

 private:
  std::map<RowKey, Row> rows_;
  std::unordered_map<RowKey, RowKey> own_keys_;
};

}  // namespace hotrow
