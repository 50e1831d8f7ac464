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

}  // namespace

std::string Ledger::with_ids(std::span<const std::string> ids) const {
  return fmt::format("{} WHERE id IN ({}) AND pool = {}", dialect_.own("reservation"), dialect_.texts(ids),
                     pool_);
}

void Ledger::select(sql::Trip& trip, std::span<const std::string> ids, sql::Lock lock,
                    std::function<void(Entry)> on_entry) const {
  if (ids.empty()) return;
  trip.add("SELECT id, state, time_ms, body FROM " + with_ids(ids) + dialect_.lock(lock),
           [on_entry = std::move(on_entry)](sql::Row row) {
             auto entry = to_entry(row.text(0), *row[1], from_ms(row.integer(2)), *row[3]);
             if (!entry)
               throw sql::Failure(sql::Failure::Kind::rejected,
                                  "the reservation has the unknown state " + row.text(1));
             on_entry(std::move(*entry));
           });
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
  sql::Given given(dialect_, {"asked_user", "asked_row"});
  for (const auto& [who, allowance] : shelf.allowances)
    given.add({dialect_.text(who.first), dialect_.text(who.second)});
  if (given.empty()) return;
  given.prefer_lookups(trip);
  trip.add(given.select("asked_user, asked_row", "units", dialect_.own("allowance"),
                        "user_id = asked_user AND row_key = asked_row AND pool = " + pool_),
           [&shelf](sql::Row row) { shelf.allowances[{row.text(0), row.text(1)}].units = row.integer(2); });
}

void Ledger::save(sql::Trip& trip, const Shelf& shelf) const {
  const std::string into = dialect_.own("reservation") + " (id, pool, state, time_ms, body)";
  sql::Insert added(into);
  // These rows exist and are locked, so this is an UPDATE in the one form that takes a value for each.
  sql::Insert changed(into, dialect_.on_conflict("id, pool", "state, time_ms"));
  for (const Shelf::Slot* slot : unsaved_in_order(shelf)) {
    const Entry& entry = slot->entry;
    (slot->is_new ? added : changed)
        .row(fmt::format("{},{},'{}',{},{}", dialect_.text(entry.id), pool_, to_string(entry.state),
                         to_ms(entry.time), slot->is_new ? dialect_.text(to_body(entry)) : "''"));
  }
  sql::Insert allowances(dialect_.own("allowance") + " (user_id, row_key, pool, units)",
                         dialect_.on_conflict("user_id, row_key, pool", "units"));
  for (const auto& [who, allowance] : shelf.allowances) {
    if (!allowance.changed) continue;
    allowances.row(fmt::format("{},{},{},{}", dialect_.text(who.first), dialect_.text(who.second), pool_,
                               allowance.units));
  }
  for (sql::Insert* insert : {&added, &changed, &allowances}) insert->add_to(trip);
}

void Ledger::count_holds(sql::Trip& trip, std::int64_t& open, std::int64_t& overdue) const {
  trip.add(fmt::format("SELECT COUNT(*), COUNT(CASE WHEN time_ms <= {} THEN 1 END) FROM {} "
                       "WHERE state IN ('held', 'unclaimable') AND pool = {}",
                       dialect_.now_ms(), dialect_.own("reservation"), pool_),
           [&](sql::Row row) {
             open = row.integer(0);
             overdue = row.integer(1);
           });
}

std::vector<std::string> Ledger::unsettled(sql::Connection& connection, std::size_t limit) const {
  std::vector<std::string> ids;
  connection.run(
      fmt::format("SELECT id FROM {3} WHERE state = 'claimed' AND pool = {0} UNION ALL "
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
