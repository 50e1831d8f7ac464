#include "stock/store.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "base/loop.hpp"
#include "base/time.hpp"
#include "sql/bulk_insert.hpp"
#include "sql/definition.hpp"
#include "stock/listing.hpp"

namespace hotrow::stock {
namespace {

constexpr std::size_t most_bytes_at_once = 4U << 20;

std::string is_joint() { return fmt::format("SUBSTR(body, 1, {}) = '{}'", joint_mark.size(), joint_mark); }

StoredPart to_part(sql::Row row) { return {row.text(0), row.text(1), from_ms(row.integer(2)), row.text(3)}; }

// Leaves the parts of the entry that has one in `pool`.
void keep_entry_of(std::vector<StoredPart>& parts, const std::string& pool) {
  const auto own = std::ranges::find(parts, pool, &StoredPart::pool);
  const bool has_others = own != parts.end() && own->is_joint();
  std::erase_if(
      parts, [&](const StoredPart& part) { return part.pool != pool && !(has_others && part.is_joint()); });
}

// A damaged entry has none that could be found.
std::vector<Listing> listings_unless_damaged(const std::string& id, std::span<const StoredPart> parts) try {
  return listings_of(to_entries(id, parts).at(0));
} catch (const std::exception& damage) {
  log::warn("the stored reservation \"{}\" is damaged: {}", id, damage.what());
  return {};
}

}  // namespace

std::vector<Entry> read_entries(const std::string& id, std::span<const StoredPart> parts) try {
  return to_entries(id, parts);
} catch (const std::exception& damage) {
  throw sql::Failure(sql::Failure::Kind::rejected,
                     fmt::format("the stored reservation \"{}\" is damaged: {}", id, damage.what()));
}

std::string ReservationStore::with_ids(Names ids, std::string_view condition) const {
  return fmt::format("{} WHERE id IN ({}) AND {}", dialect_.own("reservation"), dialect_.texts(ids),
                     condition);
}

// Until PostgreSQL has analysed the table, it takes each id for half a percent of the rows, and would scan it
// for a few hundred ids. A range that every name is in makes it use the primary key.
std::string ReservationStore::in_pools(Names pools) const {
  std::string condition = dialect_.engine() == sql::Engine::postgres ? "pool BETWEEN '' AND '~'" : "1 = 1";
  if (!pools.empty())
    condition += fmt::format(" AND (pool IN ({}) OR {})", dialect_.texts(pools), is_joint());
  return condition;
}

void ReservationStore::select_parts(sql::Pipeline& pipeline, std::string rows, PartsById& found) const {
  pipeline.add("SELECT id, pool, state, time_ms, body FROM " + std::move(rows), [&found](sql::Row row) {
    std::vector<StoredPart>& parts = found[row.text(0)];
    if (std::ranges::count(parts, *row[1], &StoredPart::pool) == 0) parts.push_back(to_part(row.from(1)));
  });
}

void ReservationStore::select_summaries(sql::Pipeline& pipeline, Names ids, Names pools,
                                        SummariesById& found) const {
  if (ids.empty()) return;
  pipeline.add(fmt::format("SELECT id, pool, state, LENGTH(body), {} FROM {}", is_joint(),
                           with_ids(ids, in_pools(pools))),
               [&found](sql::Row row) {
                 found[row.text(0)].push_back(
                     {row.text(1), row.text(2), static_cast<std::size_t>(row.integer(3)), row.truth(4)});
               });
}

void ReservationStore::select(sql::Pipeline& pipeline, Names ids, Names pools, PartsById& found) const {
  if (!ids.empty()) select_parts(pipeline, with_ids(ids, in_pools(pools)), found);
}

void ReservationStore::lock(sql::Pipeline& pipeline, Names ids, const std::string& pool,
                            PartsById& found) const {
  if (!ids.empty())
    select_parts(pipeline, with_ids(ids, "pool = " + dialect_.text(pool)) + dialect_.lock(sql::Lock::skip),
                 found);
}

void ReservationStore::select_claimed(sql::Pipeline& pipeline, std::vector<std::string>& ids) const {
  pipeline.add(fmt::format("SELECT DISTINCT id FROM {} WHERE state = 'claimed'", dialect_.own("reservation")),
               [&ids](sql::Row row) { ids.push_back(row.text(0)); });
}

std::string ReservationStore::wait_for(const std::string& id, const std::string& pool) const {
  return "SELECT 1 FROM " + with_ids({&id, 1}, "pool = " + dialect_.text(pool)) +
         dialect_.lock(sql::Lock::wait);
}

void ReservationStore::read(sql::Connection& connection, Names ids, const std::string& pool,
                            const std::function<bool(Entry)>& on_entry) const {
  while (!ids.empty()) {
    SummariesById summaries;
    sql::Pipeline pipeline;
    const Names listed = ids.first(std::min(ids.size(), sql::longest_list));
    select_summaries(pipeline, listed, {&pool, 1}, summaries);
    connection.run(std::exchange(pipeline, {}));
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < listed.size() && bytes < most_bytes_at_once; ++count) {
      for (const Summary& part : summaries[listed[count]]) bytes += part.bytes;
    }
    PartsById found;
    select(pipeline, listed.first(count), {&pool, 1}, found);
    connection.run(std::move(pipeline));
    for (const std::string& id : listed.first(count)) {
      keep_entry_of(found[id], pool);
      if (!found[id].empty() && !on_entry(std::move(read_entries(id, found[id]).front()))) return;
    }
    ids = ids.subspan(count);
  }
}

void ReservationStore::save(sql::Pipeline& pipeline, std::vector<const Entry*> entries,
                            const std::function<std::string_view(const Entry&)>& keeper) const {
  // An index takes keys in their order more quickly.
  std::ranges::sort(entries, {}, [](const Entry* entry) -> const std::string& { return entry->id; });
  const std::string into = dialect_.own("reservation") + " (id, pool, state, time_ms, body)";
  sql::BulkInsert added(dialect_, into);
  // These rows exist and are locked, so this is an UPDATE in the one form that takes a value for each.
  sql::BulkInsert changed(dialect_, into, dialect_.on_conflict("id, pool", "state, time_ms, body"));
  for (const Entry* entry : entries) {
    for (const Entry::Part& part : entry->parts) {
      const StoredPart row = to_stored(*entry, part, keeper(*entry));
      (part.is_stored ? changed : added).row({entry->id, row.pool, row.state, to_ms(row.time), row.body});
    }
  }
  added.add_to(pipeline);
  changed.add_to(pipeline);
}

// A batch changes an entry only if it has locked all parts, so the lock on one keeps the others as they are.
bool ReservationStore::forget(sql::Connection& connection, const std::string& pool, Duration retain) const {
  std::vector<std::string> ids;
  std::size_t bytes = 0;
  connection.begin();
  connection.run(
      fmt::format("SELECT id, LENGTH(body) FROM {} WHERE state IN ('confirmed', 'released', 'expired', "
                  "'restocked', 'adjusted', 'refused') AND pool = {} AND time_ms < {} - {} LIMIT {}{}",
                  dialect_.own("reservation"), dialect_.text(pool), dialect_.now_ms(), retain.count(),
                  sql::longest_list, dialect_.lock(sql::Lock::skip)),
      [&](sql::Row row) {
        if (bytes < most_bytes_at_once) ids.push_back(row.text(0));
        bytes += static_cast<std::size_t>(row.integer(1));
      });
  if (ids.empty()) return false;
  PartsById found;
  sql::Pipeline pipeline;
  select(pipeline, ids, {&pool, 1}, found);
  connection.run(std::exchange(pipeline, {}));

  ListingWrites listings(dialect_);
  std::map<std::string, std::vector<std::string>> ids_by_pool;
  for (auto& [id, parts] : found) {
    keep_entry_of(parts, pool);
    listings.erase(listings_unless_damaged(id, parts));
    for (const StoredPart& part : parts) ids_by_pool[part.pool].push_back(id);
  }
  for (const auto& [name, some] : ids_by_pool)
    pipeline.add("DELETE FROM " + with_ids(some, "pool = " + dialect_.text(name)));
  listings.add_to(pipeline);
  connection.commit(std::move(pipeline));
  return ids.size() == sql::longest_list || bytes >= most_bytes_at_once;
}

// It is a write, since only those exclude the other nodes of a cluster.
void ReservationStore::lock_all_pools(sql::Pipeline& pipeline) const {
  pipeline.add(fmt::format("UPDATE {} SET lock_count = lock_count + 1", dialect_.own("stock")));
}

void ReservationStore::prepare(sql::Connection& connection) const {
  constexpr std::chrono::seconds log_every(5);
  std::optional<bool> is_listed;
  const std::string table = dialect_.own("stock");
  connection.run("SELECT is_listed FROM " + table, [&](sql::Row row) { is_listed = row.truth(0); });
  if (is_listed.value_or(false)) return;
  std::size_t total = 0;
  Deadline log_at = Clock::now() + log_every;
  for (std::size_t count = list_some(connection); count > 0; count = list_some(connection)) {
    crash_point("migration.after_listing");
    total += count;
    if (Clock::now() < log_at) continue;
    log::info("upgrading hotrow's tables: has indexed {} reservations", total);
    log_at = Clock::now() + log_every;
  }
}

// One transaction of prepare(). Returns how many reservations it has read, which is 0 once all are listed.
std::size_t ReservationStore::list_some(sql::Connection& connection) const {
  constexpr std::size_t slice = 2000;
  const std::string table = dialect_.own("stock");
  std::optional<std::pair<std::string, std::string>> last;
  sql::Pipeline pipeline;
  pipeline.add(fmt::format(
      "INSERT INTO {} (one, lock_count, is_listed, listed_id, listed_pool) VALUES (1, 0, 0, '', ''){}", table,
      dialect_.on_conflict("one", "")));
  lock_all_pools(pipeline);
  pipeline.add(fmt::format("SELECT listed_id, listed_pool FROM {} WHERE is_listed = 0", table),
               [&](sql::Row row) { last = {row.text(0), row.text(1)}; });
  connection.begin(sql::definition_timeouts);
  connection.run(std::exchange(pipeline, {}));
  ListingWrites listings(dialect_);
  std::size_t count = 0;
  if (last) {
    connection.run(
        fmt::format(
            "SELECT id, pool, state, time_ms, body FROM {0} WHERE id >= {1} AND (id > {1} OR pool > {2}) "
            "ORDER BY id, pool LIMIT {3}",
            dialect_.own("reservation"), dialect_.text(last->first), dialect_.text(last->second), slice),
        [&](sql::Row row) {
          const StoredPart part = to_part(row.from(1));
          last = {row.text(0), part.pool};
          listings.insert(listings_unless_damaged(last->first, {&part, 1}));
          ++count;
        });
    listings.add_to(pipeline);
    pipeline.add(fmt::format("UPDATE {} SET is_listed = {}, listed_id = {}, listed_pool = {}", table,
                             count < slice ? 1 : 0, dialect_.text(last->first), dialect_.text(last->second)));
  }
  connection.commit(std::move(pipeline));
  return count;
}

}  // namespace hotrow::stock
