#include "stock/ledger.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/time.hpp"
#include "sql/given.hpp"
#include "sql/insert.hpp"

namespace hotrow::stock {
namespace {

// An index takes keys in their order more quickly.
std::vector<const Shelf::Slot*> unsaved_in_order(const Shelf& shelf) {
  std::vector<const Shelf::Slot*> slots;
  for (const auto& [id, slot] : shelf.slots) {
    if (slot.is_new || slot.changed) slots.push_back(&slot);
  }
  std::ranges::sort(slots, {}, [](const Shelf::Slot* slot) -> const std::string& { return slot->entry.id; });
  return slots;
}

Entry read_entry(sql::Row row) {
  auto entry = to_entry(row.text(0), *row[1], from_ms(row.integer(2)), *row[3]);
  if (entry) return *std::move(entry);
  throw sql::Failure(sql::Failure::Kind::rejected, "the reservation has the unknown state " + row.text(1));
}

}  // namespace

std::string Ledger::with_ids(std::span<const std::string> ids) const {
  return fmt::format("{} WHERE id IN ({}) AND pool = {}", dialect_.own("reservation"), dialect_.texts(ids),
                     pool_);
}

void Ledger::select(sql::Trip& trip, std::span<const std::string> ids, sql::Lock lock,
                    std::function<void(Entry)> on_entry) const {
  if (ids.empty()) return;
  trip.add("SELECT id, state, time_ms, body FROM " + with_ids(ids) + dialect_.lock(lock),
           [on_entry = std::move(on_entry)](sql::Row row) { on_entry(read_entry(row)); });
}

std::string Ledger::wait_for(const std::string& id) const {
  return "SELECT 1 FROM " + with_ids({&id, 1}) + dialect_.lock(sql::Lock::wait);
}

void Ledger::select_sizes(sql::Trip& trip, std::span<const std::string> ids,
                          std::map<std::string, std::size_t>& sizes) const {
  if (ids.empty()) return;
  trip.add("SELECT id, LENGTH(body) FROM " + with_ids(ids),
           [&sizes](sql::Row row) { sizes[row.text(0)] = static_cast<std::size_t>(row.integer(1)); });
}

void Ledger::select_allowances(sql::Trip& trip, Shelf& shelf) const {
  const auto select = [&](const auto& wanted, std::string_view table, std::string_view user,
                          std::string_view columns, sql::OnRow on_row) {
    sql::Given given(dialect_, {"asked_user", "asked_row"});
    for (const auto& [who, value] : wanted) given.add({dialect_.text(who.first), dialect_.text(who.second)});
    if (given.empty()) return;
    given.prefer_lookups(trip);
    trip.add(given.select("asked_user, asked_row", columns, dialect_.own(table),
                          fmt::format("{} = asked_user AND row_key = asked_row AND pool = {}", user, pool_)),
             std::move(on_row));
  };
  select(shelf.allowances, "allowance", "user_id", "units",
         [&shelf](sql::Row row) { shelf.allowances[{row.text(0), row.text(1)}].units = row.integer(2); });
  select(shelf.totals, "user_total", "user_key", "units, held", [&shelf](sql::Row row) {
    Shelf::Total& total = shelf.totals[{row.text(0), row.text(1)}];
    total.units = row.integer(2);
    total.held = row.integer(3);
  });
}

void Ledger::save(sql::Trip& trip, const Shelf& shelf) const {
  const std::string into = dialect_.own("reservation") + " (id, pool, state, time_ms, body)";
  sql::Insert added(into);
  // These rows exist and are locked, so this is an UPDATE in the one form that takes a value for each.
  sql::Insert changed(into, dialect_.on_conflict("id, pool", "state, time_ms"));
  sql::Insert rewritten(into, dialect_.on_conflict("id, pool", "state, time_ms, body"));
  for (const Shelf::Slot* slot : unsaved_in_order(shelf)) {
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
  for (const auto& [who, allowance] : shelf.allowances) {
    if (!allowance.changed) continue;
    allowances.row(fmt::format("{},{},{},{}", dialect_.text(who.first), dialect_.text(who.second), pool_,
                               allowance.units));
  }
  for (sql::Insert* insert : {&added, &changed, &rewritten, &allowances}) insert->add_to(trip);
  if (!shelf.totals.empty()) save_totals(trip, shelf);
}

void Ledger::save_totals(sql::Trip& trip, const Shelf& shelf) const {
  sql::Insert totals(dialect_.own("user_total") + " (user_key, row_key, pool, units, held)",
                     dialect_.on_conflict("user_key, row_key, pool", "units, held"));
  for (const auto& [who, total] : shelf.totals) {
    if (!total.changed) continue;
    totals.row(fmt::format("{},{},{},{},{}", dialect_.text(who.first), dialect_.text(who.second), pool_,
                           total.units, total.held));
  }
  totals.add_to(trip);
}

bool Ledger::has_any(sql::Connection& connection, std::string_view table, std::string_view condition) const {
  bool is_found = false;
  connection.run(
      fmt::format("SELECT 1 FROM {} WHERE {} AND pool = {} LIMIT 1", dialect_.own(table), condition, pool_),
      [&](sql::Row) { is_found = true; });
  return is_found;
}

bool Ledger::has_open_holds(sql::Connection& connection) const {
  return has_any(connection, "reservation", "state IN ('held', 'unclaimable', 'claimed', 'lapsed')");
}

bool Ledger::has_sales(sql::Connection& connection) const {
  return has_any(connection, "reservation", "state = 'confirmed'");
}

bool Ledger::has_allowances(sql::Connection& connection) const {
  return has_any(connection, "allowance", "units > 0");
}

// Claimed ones come first, so that one which is claimed meanwhile is not given twice.
void Ledger::for_open_holds(sql::Connection& connection,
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
      after = fmt::format("time_ms >= {0} AND (time_ms > {0} OR id > {1})", to_ms(entries.back().time),
                          dialect_.text(entries.back().id));
    }
  }
}

void Ledger::clear_totals(sql::Connection& connection) const {
  connection.run(fmt::format("DELETE FROM {} WHERE pool = {}", dialect_.own("user_total"), pool_));
}

void Ledger::count_holds(sql::Trip& trip, std::int64_t& open, std::int64_t& overdue) const {
  trip.add(fmt::format("SELECT COUNT(*), COUNT(CASE WHEN time_ms <= {} THEN 1 END) FROM {} "
                       "WHERE state IN ('held', 'unclaimable', 'lapsed') AND pool = {}",
                       dialect_.now_ms(), dialect_.own("reservation"), pool_),
           [&](sql::Row row) {
             open = row.integer(0);
             overdue = row.integer(1);
           });
}

std::vector<std::string> Ledger::unsettled(sql::Connection& connection, std::size_t limit) const {
  std::vector<std::string> ids;
  connection.run(
      fmt::format("SELECT id FROM {3} WHERE state IN ('claimed', 'lapsed') AND pool = {0} UNION ALL "
                  "SELECT id FROM {3} "
                  "WHERE state IN ('held', 'unclaimable') AND pool = {0} AND time_ms <= {1} LIMIT {2}",
                  pool_, dialect_.now_ms(), limit, dialect_.own("reservation")),
      [&](sql::Row row) { ids.push_back(row.text(0)); });
  return ids;
}

std::size_t Ledger::forget(sql::Connection& connection, Duration retain, std::size_t limit) const {
  std::vector<std::string> ids;
  connection.begin();
  connection.run(fmt::format("SELECT id FROM {} "
                             "WHERE state IN ('confirmed', 'released', 'expired', 'restocked', 'refused') "
                             "AND pool = {} AND time_ms < {} - {} LIMIT {}{}",
                             dialect_.own("reservation"), pool_, dialect_.now_ms(), retain.count(), limit,
                             dialect_.lock(sql::Lock::skip)),
                 [&](sql::Row row) { ids.push_back(row.text(0)); });
  if (!ids.empty()) connection.commit(std::move(sql::Trip().add("DELETE FROM " + with_ids(ids))));
  return ids.size();
}

}  // namespace hotrow::stock
