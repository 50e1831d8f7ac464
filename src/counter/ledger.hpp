#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "counter/entry.hpp"
#include "sql/connection.hpp"

namespace hotrow::counter {

// The counts that have left Redis and not arrived.
struct Arrears {
  std::int64_t deferred = 0;   // rows
  std::int64_t dropped = 0;    // counts, ever
  std::int64_t unindexed = 0;  // rows whose count the search index has yet to get
};

// The statements on our own tables, for one counter. Reads fill in their last argument when the trip runs.
class Ledger {
 public:
  Ledger(const sql::Dialect& dialect, const std::string& counter)
      : dialect_(dialect), counter_(dialect.text(counter)) {}

  // Keeps the counter's other flushers out until the transaction ends.
  void lock(sql::Trip& trip, Time& now) const;
  void count_drops(sql::Trip& trip, std::size_t drops) const;

  // For the epochs of these entries.
  void read_applied(sql::Trip& trip, std::span<const Entry> entries, Applied& applied) const;
  void write_applied(sql::Trip& trip, const EntryId& last) const;

  void read_deferred(sql::Trip& trip, std::span<const RowKey> keys, DeferredCounts& deferred) const;
  // Writes what differs.
  void write_deferred(sql::Trip& trip, const DeferredCounts& before, const DeferredCounts& after) const;
  // The first keys with a deferred count, in order.
  std::vector<RowKey> deferred_keys(sql::Connection& connection, const std::optional<RowKey>& after,
                                    std::size_t limit) const;

  Arrears arrears(sql::Connection& connection) const;

 private:
  sql::Dialect dialect_;
  std::string counter_;  // as a literal
};

}  // namespace hotrow::counter
