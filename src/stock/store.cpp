#include "stock/store.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/time.hpp"
#include "sql/values_table.hpp"

namespace hotrow::stock {
namespace {

// An index takes keys in their order more quickly.
std::vector<const BatchState::Slot*> unsaved_in_order(const BatchState& batch) {
  std::vector<const BatchState::Slot*> slots;
  for (const auto& [id, slot] : batch.slots) {
    if (slot.is_new || slot.changed) slots.push_back(&slot);
  }
  std::ranges::sort(slots, {},
                    [](const BatchState::Slot* slot) -> const std::string& { return slot->entry.id; });
  return slots;
}

Entry read_entry(sql::Row row) {
  std::optional<Entry> entry;
  try {
    entry = to_entry(row.text(0), *row[1], from_ms(row.integer(2)), *row[3]);
  } catch (const std::exception& damage) {
    throw sql::Failure(
        sql::Failure::Kind::rejected,
        fmt::format("the stored reservation \"{}\" is damaged: {}", row.text(0), damage.what()));
  }
  if (entry) return *std::move(entry);
  throw sql::Failure(sql::Failure::Kind::rejected, "the reservation has the unknown state " + row.text(1));
}

}  // namespace

std::string ReservationStore::with_ids(std::span<const std::string> ids) const {
  return fmt::format("{} WHERE id IN ({}) AND pool = {}", dialect_.own("reservation"), dialect_.texts(ids),
                     pool_);
}

void ReservationStore::select(sql::Pipeline& pipeline, std::span<const std::string> ids, sql::Lock lock,
                              std::function<void(Entry)> on_entry) const {
  if (ids.empty()) return;
  pipeline.add("SELECT id, state, time_ms, body FROM " + with_ids(ids) + dialect_.lock(lock),
               [on_entry = std::move(on_entry)](sql::Row row) { on_entry(read_entry(row)); });
}

std::string ReservationStore::wait_for(const std::string& id) const {
  return "SELECT 1 FROM " + with_ids({&id, 1}) + dialect_.lock(sql::Lock::wait);
}

void ReservationStore::select_sizes(sql::Pipeline& pipeline, std::span<const std::string> ids,
                                    std::map<std::string, std::size_t>& sizes) const {
  if (ids.empty()) return;
  pipeline.add("SELECT id, LENGTH(body) FROM " + with_ids(ids),
               [&sizes](sql::Row row) { sizes[row.text(0)] = static_cast<std::size_t>(row.integer(1)); });
}

void ReservationStore::select_allowances(sql::Pipeline& pipeline, BatchState& batch) const {
  const auto select = [&](const auto& wanted, std::string_view table, std::string_view user,
                          std::string_view columns, sql::OnRow on_row) {
    sql::ValuesTable given(dialect_, {"asked_user", "asked_row"});
    for (const auto& [who, value] : wanted) given.add({dialect_.text(who.first), dialect_.text(who.second)});
    if (given.empty()) return;
    given.prefer_lookups(pipeline);
    pipeline.add(
        given.select("asked_user, asked_row", columns, dialect_.own(table),
                     fmt::format("{} = asked_user AND row_key = asked_row AND pool = {}", user, pool_)),
        std::move(on_row));
  };
  select(batch.allowances, "allowance", "user_id", "units",
         [&batch](sql::Row row) { batch.allowances[{row.text(0), row.text(1)}].units = row.integer(2); });
  select(batch.totals, "user_total", "user_key", "units, held", [&batch](sql::Row row) {
    BatchState::Total& total = batch.totals[{row.text(0), row.text(1)}];
    total.units = row.integer(2);
    total.held = row.integer(3);
  });
}

void ReservationStore::save(sql::Pipeline& pipeline, const BatchState& batch) const {
  const std::string into = dialect_.own("reservation") + " (id, pool, state, time_ms, body)";
  sql::Insert added(into);
  // These rows exist and are locked, so this is an UPDATE in the one form that takes a value for each.
  sql::Insert changed(into, dialect_.on_conflict("id, pool", "state, time_ms"));
  sql::Insert rewritten(into, dialect_.on_conflict("id, pool", "state, time_ms, body"));
  for (const BatchState::Slot* slot : unsaved_in_order(batch)) {
    const Entry& entry = slot->entry;
    const bool has_body = slot->is_new || slot->has_new_body;
    (slot->is_new ? added
     : has_body   ? rewritten
                  : changed)
        .row(fmt::format("{},{},'{}',{},{}", dialect_.text(entry.id), pool_, to_string(entry.state),
                         to_ms(entry.time), has_body ? dialect_.text(to_body(entry)) : "''"));
  }
  sql::Insert allowances(dialect_.own("allowance") + " (user_id, row_key, pool, units)",
                         dialect_.on_conflict("user_id, row_key, pool", "units"));
  for (const auto& [who, allowance] : batch.allowances) {
    if (!allowance.changed) continue;
    allowances.row(fmt::format("{},{},{},{}", dialect_.text(who.first), dialect_.text(who.second), pool_,
                               allowance.units));
  }
  for (sql::Insert* insert : {&added, &changed, &rewritten, &allowances}) insert->add_to(pipeline);
  if (!batch.totals.empty()) save_totals(pipeline, batch);
}

void ReservationStore::save_totals(sql::Pipeline& pipeline, const BatchState& batch) const {
  sql::Insert totals(dialect_.own("user_total") + " (user_key, row_key, pool, units, held)",
                     dialect_.on_conflict("user_key, row_key, pool", "units, held"));
  for (const auto& [who, total] : batch.totals) {
    if (!total.changed) continue;
    totals.row(fmt::format("{},{},{},{},{}", dialect_.text(who.first), dialect_.text(who.second), pool_,
                           total.units, total.held));
  }
  totals.add_to(pipeline);
}

bool ReservationStore::has_any(sql::Connection& connection, std::string_view table,
                               std::string_view condition) const {
  bool is_found = false;
  connection.run(
      fmt::format("SELECT 1 FROM {} WHERE {} AND pool = {} LIMIT 1", dialect_.own(table), condition, pool_),
      [&](sql::Row) { is_found = true; });
  return is_found;
}

bool ReservationStore::has_open_holds(sql::Connection& connection) const {
  return has_any(connection, "reservation", "state IN ('held', 'unclaimable', 'claimed', 'lapsed')");
}

bool ReservationStore::has_sales(sql::Connection& connection) const {
  return has_any(connection, "reservation", "state = 'confirmed'");
}

bool ReservationStore::has_allowances(sql::Connection& connection) const {
  return has_any(connection, "allowance", "units > 0");
}

// Claimed ones come first, so that one which is claimed meanwhile is not given twice.
void ReservationStore::for_open_holds(sql::Connection& connection,
                                      const std::function<void(std::span<const Entry>)>& on_some) const {
  for (const std::string_view state : {"claimed", "lapsed", "unclaimable", "held"}) {
    for (std::string after = "1 = 1";;) {
      std::vector<Entry> entries;
      connection.run(
          fmt::format("SELECT id, state, time_ms, body FROM {} WHERE state = '{}' AND pool = {} AND {} "
                      "ORDER BY time_ms, id LIMIT 500",
                      dialect_.own("reservation"), state, pool_, after),
          [&](sql::Row row) { entries.push_back(read_entry(row)); });
      if (entries.empty()) break;
      on_some(entries);
      after = later_than(to_ms(entries.back().time), entries.back().id);
    }
  }
}

void ReservationStore::clear_totals(sql::Connection& connection) const {
  connection.run(fmt::format("DELETE FROM {} WHERE pool = {}", dialect_.own("user_total"), pool_));
}

void ReservationStore::count_holds(sql::Pipeline& pipeline, std::int64_t& open, std::int64_t& overdue) const {
  pipeline.add(fmt::format("SELECT COUNT(*), COUNT(CASE WHEN time_ms <= {} THEN 1 END) FROM {} "
                           "WHERE state IN ('held', 'unclaimable', 'lapsed') AND pool = {}",
                           dialect_.now_ms(), dialect_.own("reservation"), pool_),
               [&](sql::Row row) {
                 open = row.integer(0);
                 overdue = row.integer(1);
               });
}

// Each state is a range of the index. Until a range fills the page, all that follow are read with it.
DueHolds ReservationStore::due_holds(sql::Connection& connection, const std::string& source,
                                     const DueHolds::Position& after, std::size_t limit) const {
  constexpr std::array states{"claimed", "lapsed", "unclaimable", "held"};
  constexpr std::size_t first_with_deadline = 2;
  DueHolds due;
  sql::Pipeline pipeline;
  for (std::size_t state = after.state; state < states.size(); ++state) {
    std::string range = fmt::format("state = '{}' AND pool = {}", states.at(state), pool_);
    if (state >= first_with_deadline) range += fmt::format(" AND time_ms <= {}", dialect_.now_ms());
    if (state == after.state && after.time_ms) range += " AND " + later_than(*after.time_ms, after.id);
    pipeline.add(fmt::format("SELECT id, time_ms FROM {} WHERE {} ORDER BY time_ms, id LIMIT {}",
                             dialect_.own("reservation"), range, limit),
                 [&due, state, limit](sql::Row row) {
                   if (due.next) return;
                   due.ids.push_back(row.text(0));
                   if (due.ids.size() == limit) due.next = {state, row.integer(1), row.text(0)};
                 });
  }
  pipeline.add(fmt::format("SELECT expiry_lease_ms FROM {} WHERE name = {} AND expiry_lease_ms > {}",
                           dialect_.own("source"), dialect_.text(source), dialect_.now_ms()),
               [&due](sql::Row row) { due.lease = row.integer(0); });
  connection.run(std::move(pipeline));
  return due;
}

std::int64_t ReservationStore::lease_expiry(sql::Connection& connection, const std::string& source,
                                            std::int64_t ours, Duration length) const {
  const std::string table = dialect_.own("source");
  const std::string name = dialect_.text(source);
  connection.begin();
  connection.run(
      fmt::format("UPDATE {0} SET expiry_lease_ms = {2} + {3} "
                  "WHERE name = {1} AND (expiry_lease_ms <= {2} OR expiry_lease_ms = {4})",
                  table, name, dialect_.now_ms(), length.count(), ours));
  if (connection.affected_rows() == 0) return 0;
  std::int64_t lease = 0;
  connection.commit(std::move(
      sql::Pipeline().add(fmt::format("SELECT expiry_lease_ms FROM {} WHERE name = {}", table, name),
                          [&](sql::Row row) { lease = row.integer(0); })));
  return lease;
}

std::string ReservationStore::later_than(std::int64_t time_ms, const std::string& id) const {
  return fmt::format("time_ms >= {0} AND (time_ms > {0} OR id > {1})", time_ms, dialect_.text(id));
}

std::size_t ReservationStore::forget(sql::Connection& connection, Duration retain, std::size_t limit) const {
  std::vector<std::string> ids;
  connection.begin();
  connection.run(fmt::format("SELECT id FROM {} "
                             "WHERE state IN ('confirmed', 'released', 'expired', 'restocked', 'refused') "
                             "AND pool = {} AND time_ms < {} - {} LIMIT {}{}",
                             dialect_.own("reservation"), pool_, dialect_.now_ms(), retain.count(), limit,
                             dialect_.lock(sql::Lock::skip)),
                 [&](sql::Row row) { ids.push_back(row.text(0)); });
  if (!ids.empty()) connection.commit(std::move(sql::Pipeline().add("DELETE FROM " + with_ids(ids))));
  return ids.size();
}

}  // namespace hotrow::stock
