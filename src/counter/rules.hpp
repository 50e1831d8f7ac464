// How adds are merged, and what pending counts do to a column. Nothing here touches a store.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/key.hpp"
#include "base/limits.hpp"
#include "counter/entry.hpp"

namespace hotrow::counter {

// One add, with its key in the form that Redis stores.
struct Increment {
  bool operator==(const Increment&) const = default;
  Weight weight() const { return {1, key.size() + user.size() + id.size()}; }

  RowKey key;
  std::int64_t amount = 0;
  std::string user;                 // empty unless once_per applies
  std::string id;                   // empty if there is none
  std::optional<RowKey> given_key;  // as the caller spelled it, if `key` is its row's other spelling
};

// Whether it may be summed with others of its key, and share their verdict.
bool is_mergeable(const Increment& increment);

// Sums of 64-bit amounts, which cannot overflow.
__extension__ using Sum = __int128;
using Floor = std::optional<std::int64_t>;

// A count waits this long for its row, whose INSERT may not have committed yet. So that keys which will
// never have a row cannot fill our table, only so many of a counter's keys wait at a time.
inline constexpr Duration wait_for_missing_row = std::chrono::minutes(1);
inline constexpr std::int64_t most_missing_rows = 10'000;

inline constexpr const char* floor_reached = "the floor was reached";
inline constexpr const char* column_overflows = "the column would pass 64 bits";

// Whether the sum is within the range of std::int64_t.
bool fits_64_bits(Sum sum);

// The column after an add. A negative amount never raises one that someone else has left below the floor.
Sum after_adding(std::int64_t stored, Sum amount, Floor floor);

// By key: deferred counts, plus the entries that SQL has not applied.
std::map<RowKey, Sum> pending_counts(std::span<const Entry> entries, const Applied& applied,
                                     const DeferredCounts& deferred);

// What a read shows: the column as a flush would leave it, within 64 bits.
std::int64_t shown_value(std::int64_t stored, Sum pending, Floor floor);

// A key's pending count, and what a flush has found in the user's table.
struct Due {
  struct Row {
    RowKey key;  // as the row spells it
    std::int64_t stored = 0;
  };

  RowKey key;
  Sum amount = 0;
  std::optional<Row> row;    // if we hold its lock
  std::string defer_reason;  // why the count must wait; with neither this nor a row, the row is missing
  bool can_create = false;
  std::optional<Time> missing_since;  // as in Deferred, if the key has been waiting for its row
};

// What one flush writes, defers and drops.
struct Plan {
  struct Write {
    bool operator==(const Write&) const = default;

    RowKey key;
    std::int64_t amount = 0;
  };
  struct Drop {
    RowKey key;
    Sum amount = 0;
    std::string_view reason;
  };

  std::vector<Write> updates;  // each row once
  std::vector<Write> inserts;
  DeferredCounts deferred;
  std::vector<Drop> drops;
  std::vector<RowKey> missing;  // the keys dropped for want of a row
};

// What a flush must know besides its counts.
struct FlushContext {
  Floor floor;
  Time now;
  std::int64_t room_for_missing = most_missing_rows;  // how many more keys may wait for their rows
};

// Every unit of `dues` is written, deferred or dropped.
Plan plan_flush(std::span<const Due> dues, FlushContext context);

}  // namespace hotrow::counter
