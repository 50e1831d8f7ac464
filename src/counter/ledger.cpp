#include "counter/ledger.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/time.hpp"
#include "sql/insert.hpp"

namespace hotrow::counter {

void Ledger::lock(sql::Trip& trip, Time& now) const {
  trip.add(fmt::format("INSERT INTO {} (counter, flushed_ms) VALUES ({}, {}){}", dialect_.own("counter"),
                       counter_, dialect_.now_ms(), dialect_.on_conflict("counter", "flushed_ms")));
  trip.add(fmt::format("SELECT flushed_ms FROM {} WHERE counter = {}", dialect_.own("counter"), counter_),
           [&now](sql::Row row) { now = from_ms(row.integer(0)); });
}

void Ledger::count_drops(sql::Trip& trip, std::size_t drops) const {
  if (drops == 0) return;
  trip.add(fmt::format("UPDATE {} SET dropped = dropped + {} WHERE counter = {}", dialect_.own("counter"),
                       drops, counter_));
}

void Ledger::read_applied(sql::Trip& trip, std::span<const Entry> entries, Applied& applied) const {
  std::vector<std::string> epochs;
  for (const Entry& entry : entries) {
    if (std::ranges::count(epochs, entry.id.epoch) == 0) epochs.push_back(entry.id.epoch);
  }
  if (epochs.empty()) return;
  trip.add(fmt::format("SELECT epoch, applied FROM {} WHERE counter = {} AND epoch IN ({})",
                       dialect_.own("counter_epoch"), counter_, dialect_.texts(epochs)),
           [&applied](sql::Row row) { applied[row.text(0)] = row.integer(1); });
}

void Ledger::write_applied(sql::Trip& trip, const EntryId& last) const {
  trip.add(fmt::format("INSERT INTO {} (counter, epoch, applied) VALUES ({}, {}, {}){}",
                       dialect_.own("counter_epoch"), counter_, dialect_.text(last.epoch), last.position,
                       dialect_.on_conflict("counter, epoch", "applied")));
}

void Ledger::read_deferred(sql::Trip& trip, std::span<const RowKey> keys, DeferredCounts& deferred) const {
  if (keys.empty()) return;
  trip.add(fmt::format("SELECT row_key, amount, reason FROM {} WHERE counter = {} AND row_key IN ({})",
                       dialect_.own("counter_deferred"), counter_, dialect_.texts(keys)),
           [&deferred](sql::Row row) { deferred[row.text(0)] = {row.integer(1), row.text(2)}; });
}

void Ledger::write_deferred(sql::Trip& trip, const DeferredCounts& before,
                            const DeferredCounts& after) const {
  std::vector<RowKey> settled;
  for (const auto& [key, count] : before) {
    if (!after.contains(key)) settled.push_back(key);
  }
  if (!settled.empty()) {
    trip.add(fmt::format("DELETE FROM {} WHERE counter = {} AND row_key IN ({})",
                         dialect_.own("counter_deferred"), counter_, dialect_.texts(settled)));
  }
  sql::Insert insert(dialect_.own("counter_deferred") + " (counter, row_key, amount, reason)",
                     dialect_.on_conflict("counter, row_key", "amount, reason"));
  for (const auto& [key, count] : after) {
    if (const auto old = before.find(key); old != before.end() && old->second == count) continue;
    insert.row(fmt::format("{}, {}, {}, {}", counter_, dialect_.text(key), count.amount,
                           dialect_.text(count.reason)));
  }
  insert.add_to(trip);
}

std::vector<RowKey> Ledger::deferred_keys(sql::Connection& connection, const std::optional<RowKey>& after,
                                          std::size_t limit) const {
  std::vector<RowKey> keys;
  connection.run(fmt::format("SELECT row_key FROM {} WHERE counter = {}{} ORDER BY row_key LIMIT {}",
                             dialect_.own("counter_deferred"), counter_,
                             after ? " AND row_key > " + dialect_.text(*after) : "", limit),
                 [&keys](sql::Row row) { keys.push_back(row.text(0)); });
  return keys;
}

Arrears Ledger::arrears(sql::Connection& connection) const {
  const auto of = [&](std::string_view figure, std::string_view table) {
    return fmt::format("(SELECT {} FROM {} WHERE counter = {})", figure, dialect_.own(table), counter_);
  };
  Arrears arrears;
  connection.run(fmt::format("SELECT {}, {}, {}", of("COUNT(*)", "counter_deferred"),
                             of("dropped", "counter"), of("COUNT(*)", "search_backlog")),
                 [&](sql::Row row) { arrears = {row.integer(0), row.integer(1), row.integer(2)}; });
  return arrears;
}

}  // namespace hotrow::counter
