#pragma once

#include <compare>
#include <string>
#include <variant>
#include <vector>

#include "base/key.hpp"
#include "hotrow/result.hpp"

namespace hotrow::commit {

// Rows of one table, in key order.
struct RowSet {
  auto operator<=>(const RowSet&) const = default;

  std::string table;  // in the feature's own words, such as "stock/products"
  std::vector<RowKey> keys;
};

// The verdict on a request that this batch cannot decide. Without locked rows it joins the next batch.
struct Postponed {
  // For a request that needs just the one row.
  static Postponed for_row(std::string table, const RowKey& key) {
    return {{std::move(table), {key}}, {key}};
  }

  RowSet needed;
  std::vector<RowKey> locked;  // the needed rows that another transaction has locked, in key order
};

// What a feature's batch makes of one request.
template <class Answer>
using Verdict = std::variant<Postponed, Result<Answer>>;

// A batch whose requests must see each other's writes takes a round trip for each. After this long it
// postpones the rest, and commits.
inline constexpr Duration longest_stepwise_batch{100};

}  // namespace hotrow::commit
