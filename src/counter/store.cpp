#include "counter/store.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/time.hpp"
#include "sql/values_table.hpp"

namespace hotrow::counter {

namespace {

// At start, other instances' transactions have the rows now and then.
constexpr sql::Timeouts start_up_wait{.lock_wait = std::chrono::seconds(10)};

std::int64_t read_number(sql::Connection& connection, std::string query) {
  std::int64_t number = 0;
  connection.run(std::move(query), [&](sql::Row row) { number = row.integer(0); });
  return number;
}

}  // namespace

std::string CounterStore::select(std::string_view figure, std::string_view table,
                                 std::string_view condition) const {
  return fmt::format("SELECT {} FROM {} WHERE counter = {} {}", figure, dialect_.own(table), counter_,
                     condition);
}

std::optional<Identity> CounterStore::identity(sql::Connection& connection) const {
  std::optional<Identity> stored;
  connection.run(select("id, location, redis_format", "counter"), [&](sql::Row row) {
    stored = Identity{.id = row.text(0), .location = row.text(1), .needs_upgrade = row.integer(2) == 1};
  });
  return stored;
}

Identity CounterStore::require_identity(sql::Connection& connection) const {
  auto stored = identity(connection);
  if (stored && !stored->id.empty()) return std::move(*stored);
  throw sql::Failure(sql::Failure::Kind::invalid,
                     fmt::format("{} has no id for {}: restart hotrow", dialect_.own("counter"), counter_));
}

void CounterStore::replace_identity(sql::Connection& connection, const Identity& before,
                                    const Identity& after) const {
  sql::Pipeline pipeline;
  pipeline.add(fmt::format("INSERT INTO {} (counter, last_flush_ms) VALUES ({}, 0){}",
                           dialect_.own("counter"), counter_, dialect_.on_conflict("counter", "")));
  pipeline.add(fmt::format(
      "UPDATE {} SET id = {}, location = {}, redis_format = {} WHERE counter = {} AND id = {} AND location = "
      "{}",
      dialect_.own("counter"), dialect_.text(after.id), dialect_.text(after.location),
      after.needs_upgrade ? 1 : 2, counter_, dialect_.text(before.id), dialect_.text(before.location)));
  connection.begin(start_up_wait);
  connection.commit(std::move(pipeline));
}

bool CounterStore::is_id_taken(sql::Connection& connection, const std::string& id) const {
  return read_number(connection, fmt::format("SELECT COUNT(*) FROM {} WHERE id = {}", dialect_.own("counter"),
                                             dialect_.text(id))) > 0;
}

std::string CounterStore::claim_statement(const std::string& id) const {
  return fmt::format("UPDATE {} SET id = {}, location = '' WHERE counter = {}", dialect_.own("counter"),
                     dialect_.text(id), counter_);
}

void CounterStore::note_flush(sql::Pipeline& pipeline, Time now) const {
  pipeline.add(fmt::format("UPDATE {} SET last_flush_ms = {} WHERE counter = {}", dialect_.own("counter"),
                           to_ms(now), counter_));
}

void CounterStore::count_drops(sql::Pipeline& pipeline, std::size_t drops) const {
  if (drops == 0) return;
  pipeline.add(fmt::format("UPDATE {} SET dropped = dropped + {} WHERE counter = {}", dialect_.own("counter"),
                           drops, counter_));
}

void CounterStore::read_applied(sql::Pipeline& pipeline, std::span<const Entry> entries,
                                Applied& applied) const {
  std::vector<std::string> epochs;
  for (const Entry& entry : entries) {
    if (std::ranges::count(epochs, entry.id.epoch) == 0) epochs.push_back(entry.id.epoch);
  }
  if (epochs.empty()) return;
  pipeline.add(fmt::format("SELECT epoch, applied FROM {} WHERE counter = {} AND epoch IN ({})",
                           dialect_.own("counter_epoch"), counter_, dialect_.texts(epochs)),
               [&applied](sql::Row row) { applied[row.text(0)] = row.integer(1); });
}

void CounterStore::write_applied(sql::Pipeline& pipeline, const EntryId& last) const {
  pipeline.add(fmt::format("INSERT INTO {} (counter, epoch, applied) VALUES ({}, {}, {}){}",
                           dialect_.own("counter_epoch"), counter_, dialect_.text(last.epoch), last.position,
                           dialect_.on_conflict("counter, epoch", "applied")));
}

std::int64_t CounterStore::applied(sql::Connection& connection, const std::string& epoch) const {
  return read_number(connection, select("applied", "counter_epoch", "AND epoch = " + dialect_.text(epoch)));
}

// A flush may be raising it further meanwhile, so neither statement can lower it.
void CounterStore::skip_to(sql::Connection& connection, const EntryId& last) const {
  const std::string table = dialect_.own("counter_epoch");
  const std::string epoch = dialect_.text(last.epoch);
  sql::Pipeline pipeline;
  pipeline.add(fmt::format("INSERT INTO {} (counter, epoch, applied) VALUES ({}, {}, 0){}", table, counter_,
                           epoch, dialect_.on_conflict("counter, epoch", "")));
  pipeline.add(
      fmt::format("UPDATE {0} SET applied = {3} WHERE counter = {1} AND epoch = {2} AND applied < {3}", table,
                  counter_, epoch, last.position));
  connection.begin(start_up_wait);
  connection.commit(std::move(pipeline));
}

void CounterStore::read_deferred(sql::Pipeline& pipeline, std::span<const RowKey> keys,
                                 DeferredCounts& deferred) const {
  if (keys.empty()) return;
  pipeline.add(select("row_key, amount, reason, missing_ms", "counter_deferred",
                      fmt::format("AND row_key IN ({})", dialect_.texts(keys))),
               [&deferred](sql::Row row) {
                 Deferred& count = deferred[row.text(0)] = {row.integer(1), row.text(2)};
                 if (row[3]) count.missing_since = from_ms(row.integer(3));
               });
}

void CounterStore::write_deferred(sql::Pipeline& pipeline, const DeferredCounts& before,
                                  const DeferredCounts& after) const {
  std::vector<RowKey> removed;
  for (const auto& [key, count] : before) {
    if (!after.contains(key)) removed.push_back(key);
  }
  if (!removed.empty()) {
    pipeline.add(fmt::format("DELETE FROM {} WHERE counter = {} AND row_key IN ({})",
                             dialect_.own("counter_deferred"), counter_, dialect_.texts(removed)));
  }
  sql::Insert insert(dialect_.own("counter_deferred") + " (counter, row_key, amount, reason, missing_ms)",
                     dialect_.on_conflict("counter, row_key", "amount, reason, missing_ms"));
  for (const auto& [key, count] : after) {
    if (const auto old = before.find(key); old != before.end() && old->second == count) continue;
    insert.row(fmt::format("{}, {}, {}, {}, {}", counter_, dialect_.text(key), count.amount,
                           dialect_.text(count.reason),
                           count.missing_since ? std::to_string(to_ms(*count.missing_since)) : "NULL"));
  }
  insert.add_to(pipeline);
}

std::vector<RowKey> CounterStore::deferred_keys(sql::Connection& connection,
                                                const std::optional<RowKey>& after, std::size_t limit) const {
  std::vector<RowKey> keys;
  connection.run(fmt::format("SELECT row_key FROM {} WHERE counter = {}{} ORDER BY row_key LIMIT {}",
                             dialect_.own("counter_deferred"), counter_,
                             after ? " AND row_key > " + dialect_.text(*after) : "", limit),
                 [&keys](sql::Row row) { keys.push_back(row.text(0)); });
  return keys;
}

bool CounterStore::has_deferred(sql::Connection& connection) const {
  return !deferred_keys(connection, std::nullopt, 1).empty();
}

std::int64_t CounterStore::count_missing(sql::Connection& connection) const {
  return read_number(connection, select("COUNT(missing_ms)", "counter_deferred"));
}

CounterBacklog CounterStore::backlog(sql::Connection& connection) const {
  CounterBacklog backlog;
  connection.run(
      fmt::format("SELECT ({}), ({}), ({})", select("COUNT(*) - COUNT(missing_ms)", "counter_deferred"),
                  select("dropped", "counter"), select("COUNT(*)", "search_backlog")),
      [&](sql::Row row) { backlog = {row.integer(0), row.integer(1), row.integer(2)}; });
  return backlog;
}

void report(const std::string& counter, std::span<const Plan::Drop> drops, const DeferredCounts& deferred) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<std::pair<std::string_view, Sum>>>
      lines;
  for (const Plan::Drop& drop : drops) lines[{"dropped", drop.reason}].emplace_back(drop.key, drop.amount);
  for (const auto& [key, count] : deferred) lines[{"deferred", count.reason}].emplace_back(key, count.amount);
  for (const auto& [what, counts] : lines) {
    const auto& [key, amount] = counts.front();
    log::warn("counter {}: {} {} for key {}{}: {}", counter, what.first, amount, key,
              counts.size() > 1 ? fmt::format(", and the counts of {} more keys", counts.size() - 1) : "",
              what.second);
  }
}

}  // namespace hotrow::counter
