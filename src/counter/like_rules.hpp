// What a like does to marks and counts. A like is an add that names a user, where once_per is "forever", and
// one with a negative amount takes a like back. Nothing here touches a store.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/matched_rows.hpp"
#include "counter/rules.hpp"

namespace hotrow::counter {

// That a user has counted for a row.
struct Mark {
  auto operator<=>(const Mark&) const = default;

  std::string user;
  RowKey key;  // as the row has it
};

// A row of the user's table, in one batch.
struct LikedRow {
  bool is_missing = false;  // and can be created
  bool locked_elsewhere = false;
  std::int64_t stored = 0;
  std::vector<std::int64_t> values;  // of the column, after each like that has counted
};

// What a batch has loaded, with the changes of the likes that it has decided so far.
struct LikeState {
  struct Marked {
    bool before = false;
    bool now = false;
    bool is_blocked = false;  // the record table has no room for it
  };

  Floor floor;
  MatchedRows<LikedRow> rows;
  std::map<Mark, Marked> marks;
  DeferredCounts deferred;
  std::unordered_set<std::string> used_ids;
  std::vector<std::string> new_ids;
  std::vector<Plan::Drop> drops;
};

enum class LikeVerdict { counted, repeat, no_row, blocked, overflow, row_is_locked, next_batch };

// Changes `state` only for `counted` and `repeat`.
LikeVerdict decide_like(LikeState& state, const Increment& like);

// The changes that take a column from `start` through the highest and the lowest of `values` to the last, so
// that a constraint rejects the batch if it would reject one of its likes. Usually there is one.
std::vector<std::int64_t> changes_through(std::int64_t start, std::span<const std::int64_t> values);

}  // namespace hotrow::counter
