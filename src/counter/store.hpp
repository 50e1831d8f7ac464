#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "counter/entry.hpp"
#include "counter/rules.hpp"
#include "sql/connection.hpp"

namespace hotrow::counter {

// The counts that have left Redis and not arrived.
struct CounterBacklog {
  std::int64_t deferred = 0;   // rows, but not those that are missing
  std::int64_t dropped = 0;    // counts, ever
  std::int64_t unindexed = 0;  // rows whose count the search index has yet to get
};

// Which keys in Redis are a counter's. identity.hpp says how it is chosen.
struct Identity {
  bool operator==(const Identity&) const = default;

  std::string id;              // empty until an instance has served the counter
  std::string location;        // of the database in which the id was made
  bool needs_upgrade = false;  // Redis still has keys of format 1
};

// The statements on our own tables, for one counter. Reads fill in their last argument when the trip runs.
// Writes that go in a trip need the counter's sql::SourceLock. Methods that take a Connection block, and
// throw sql::Failure.
class CounterStore {
 public:
  CounterStore(const sql::Dialect& dialect, const std::string& counter)
      : dialect_(dialect), counter_(dialect.text(counter)) {}

  // Returns nothing if the counter has no row yet.
  std::optional<Identity> identity(sql::Connection& connection) const;
  // Throws sql::Failure if the counter has none.
  Identity require_identity(sql::Connection& connection) const;
  // In a transaction of its own, and only if it still is `before`.
  void replace_identity(sql::Connection& connection, const Identity& before, const Identity& after) const;
  // Whether any counter has it.
  bool is_id_taken(sql::Connection& connection, const std::string& id) const;
  // What a user runs to make the keys of `id` the counter's.
  std::string claim_statement(const std::string& id) const;

  // Stores the time of the last flush.
  void note_flush(sql::Pipeline& pipeline, Time now) const;
  // Adds to the stored number of dropped counts.
  void count_drops(sql::Pipeline& pipeline, std::size_t drops) const;

  // For the epochs of these entries.
  void read_applied(sql::Pipeline& pipeline, std::span<const Entry> entries, Applied& applied) const;
  // Stores `last` as the highest applied position of its epoch.
  void write_applied(sql::Pipeline& pipeline, const EntryId& last) const;
  // The highest position of the epoch that SQL has applied, or 0.
  std::int64_t applied(sql::Connection& connection, const std::string& epoch) const;
  // Raises the epoch's position, in a transaction of its own.
  void skip_to(sql::Connection& connection, const EntryId& last) const;

  // Reads the deferred counts of those keys that have one.
  void read_deferred(sql::Pipeline& pipeline, std::span<const RowKey> keys, DeferredCounts& deferred) const;
  // Writes what differs.
  void write_deferred(sql::Pipeline& pipeline, const DeferredCounts& before,
                      const DeferredCounts& after) const;
  // The first keys with a deferred count, in order.
  std::vector<RowKey> deferred_keys(sql::Connection& connection, const std::optional<RowKey>& after,
                                    std::size_t limit) const;
  // Whether any key of the counter has a deferred count.
  bool has_deferred(sql::Connection& connection) const;
  // The keys whose deferred counts wait for a row.
  std::int64_t count_missing(sql::Connection& connection) const;

  // Reads the counter's figures for Client::stats().
  CounterBacklog backlog(sql::Connection& connection) const;

 private:
  // `condition` is empty or starts with AND.
  std::string select(std::string_view figure, std::string_view table, std::string_view condition = {}) const;

  sql::Dialect dialect_;
  std::string counter_;  // as a literal
};

// Logs the counts that have not reached their rows, in one line for each reason.
void report(const std::string& counter, std::span<const Plan::Drop> drops, const DeferredCounts& deferred);

}  // namespace hotrow::counter
