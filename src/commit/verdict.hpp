#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/key.hpp"
#include "hotrow/result.hpp"

namespace hotrow::commit {

// A row that a request needs.
struct Row {
  auto operator<=>(const Row&) const = default;

  std::string table;  // in the feature's own words, such as "stock/products"
  RowKey key;
};

// Rows in the order in which to lock them: table by table, and each table's in key order.
using RowSet = std::vector<Row>;

// The verdict on a request that this batch cannot decide. Without locked rows it joins the next batch.
struct Postponed {
  // For a request that needs just the one row.
  static Postponed for_row(const std::string& table, const RowKey& key) {
    return {{{table, key}}, {{table, key}}};
  }

  RowSet needed;
  RowSet locked;  // the needed rows that another transaction has locked
};

// What a feature's batch makes of one request.
template <class Answer>
using Verdict = std::variant<Postponed, Result<Answer>>;

// What a batch has seen of its source's row, on which all instances' batches take turns.
struct SourceTurn {
  std::chrono::steady_clock::duration lock_time{};  // of the round trip that locked it
  std::int64_t last_event_before = 0;
  std::int64_t last_event_after = 0;
};

// A batch whose requests must see each other's writes takes a round trip for each. After this long it
// postpones the rest, and commits.
inline constexpr Duration longest_stepwise_batch{100};

}  // namespace hotrow::commit
