#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/key.hpp"
#include "hotrow/time.hpp"

namespace hotrow::counter {

// How long an add's id makes it safe to repeat.
inline constexpr Duration keep_ids = std::chrono::minutes(10);

// Names an entry for good. Within an epoch, SQL applies entries in the order of their positions.
struct EntryId {
  std::string epoch;
  std::int64_t position = 0;
};

// What has gathered in Redis for one key.
struct Entry {
  EntryId id;
  RowKey key;
  std::int64_t amount = 0;
};

// A count that has left Redis but could not reach its row.
struct Deferred {
  bool operator==(const Deferred&) const = default;

  std::int64_t amount = 0;
  std::string reason;
  std::optional<Time> missing_since;  // set while no row has the key: when its latest count arrived
};

using DeferredCounts = std::map<RowKey, Deferred>;

// The highest position that SQL has applied, by epoch.
using Applied = std::map<std::string, std::int64_t, std::less<>>;

}  // namespace hotrow::counter
