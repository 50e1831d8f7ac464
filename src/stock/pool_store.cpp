#include "stock/pool_store.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/time.hpp"
#include "sql/bulk_insert.hpp"
#include "sql/values_table.hpp"
#include "stock/store.hpp"

namespace hotrow::stock {

void PoolStore::select_allowances(sql::Pipeline& pipeline, PoolState& pool) const {
  const auto select = [&](const auto& wanted, std::string_view table, std::string_view user,
                          std::string_view columns, sql::OnRow on_row) {
    sql::ValuesTable given(dialect_, {"asked_user", "asked_row"});
    for (const auto& [who, value] : wanted) given.add({dialect_.text(who.first), dialect_.text(who.second)});
    if (given.empty()) return;
    given.prefer_lookups(pipeline);
    pipeline.add(
        given.look_up("asked_user, asked_row", columns, dialect_.own(table),
                      fmt::format("{} = asked_user AND row_key = asked_row AND pool = {}", user, pool_)),
        std::move(on_row));
  };
  select(pool.allowances, "allowance", "user_id", "units",
         [&pool](sql::Row row) { pool.allowances[{row.text(0), row.text(1)}].units = row.integer(2); });
  select(pool.totals, "user_total", "user_key", "units, held", [&pool](sql::Row row) {
    PoolState::Total& total = pool.totals[{row.text(0), row.text(1)}];
    total.units = row.integer(2);
    total.held = row.integer(3);
  });
}

void PoolStore::save_allowances(sql::Pipeline& pipeline, const PoolState& pool) const {
  sql::BulkInsert allowances(dialect_, dialect_.own("allowance") + " (user_id, row_key, pool, units)",
                             dialect_.on_conflict("user_id, row_key, pool", "units"));
  for (const auto& [who, allowance] : pool.allowances) {
    if (allowance.changed) allowances.row({who.first, who.second, name_, allowance.units});
  }
  allowances.add_to(pipeline);
  if (!pool.totals.empty()) save_totals(pipeline, pool);
}

void PoolStore::save_totals(sql::Pipeline& pipeline, const PoolState& pool) const {
  sql::BulkInsert totals(dialect_, dialect_.own("user_total") + " (user_key, row_key, pool, units, held)",
                         dialect_.on_conflict("user_key, row_key, pool", "units, held"));
  for (const auto& [who, total] : pool.totals) {
    if (total.changed) totals.row({who.first, who.second, name_, total.units, total.held});
  }
  totals.add_to(pipeline);
}

bool PoolStore::has_any(sql::Connection& connection, std::string_view table,
                        std::string_view condition) const {
  bool is_found = false;
  connection.run(
      fmt::format("SELECT 1 FROM {} WHERE {} AND pool = {} LIMIT 1", dialect_.own(table), condition, pool_),
      [&](sql::Row) { is_found = true; });
  return is_found;
}

bool PoolStore::has_open_holds(sql::Connection& connection) const {
  return has_any(connection, "reservation", "state IN ('held', 'claimed', 'lapsed')");
}

bool PoolStore::has_sales(sql::Connection& connection) const {
  return has_any(connection, "reservation", "state = 'confirmed'");
}

bool PoolStore::has_allowances(sql::Connection& connection) const {
  return has_any(connection, "allowance", "units > 0");
}

// Claimed ones come first, so that one which is claimed meanwhile is not given twice.
void PoolStore::for_open_holds(sql::Connection& connection,
                               const std::function<void(std::span<const Entry>)>& on_some) const {
  for (const std::string_view state : {"claimed", "lapsed", "held"}) {
    for (std::string after = "1 = 1";;) {
      std::vector<Entry> entries;
      connection.run(
          fmt::format("SELECT id, state, time_ms, body FROM {} WHERE state = '{}' AND pool = {} AND {} "
                      "ORDER BY time_ms, id LIMIT 500",
                      dialect_.own("reservation"), state, pool_, after),
          [&](sql::Row row) {
            const StoredPart part{name_, row.text(1), from_ms(row.integer(2)), row.text(3)};
            entries.push_back(std::move(read_entries(row.text(0), {&part, 1}).front()));
          });
      if (entries.empty()) break;
      on_some(entries);
      after = later_than(to_ms(entries.back().time), entries.back().id);
    }
  }
}

void PoolStore::clear_totals(sql::Connection& connection) const {
  connection.run(fmt::format("DELETE FROM {} WHERE pool = {}", dialect_.own("user_total"), pool_));
}

void PoolStore::count_holds(sql::Pipeline& pipeline, std::int64_t& open, std::int64_t& overdue) const {
  pipeline.add(fmt::format("SELECT COUNT(*), COUNT(CASE WHEN time_ms <= {} THEN 1 END) FROM {} "
                           "WHERE state IN ('held', 'lapsed') AND pool = {}",
                           dialect_.now_ms(), dialect_.own("reservation"), pool_),
               [&](sql::Row row) {
                 open = row.integer(0);
                 overdue = row.integer(1);
               });
}

// Each state is a range of the index. Until a range fills the page, all that follow are read with it.
DueHolds PoolStore::due_holds(sql::Connection& connection, const std::string& source,
                              const DueHolds::Position& after, std::size_t limit) const {
  constexpr std::array states{"claimed", "lapsed", "held"};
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

std::int64_t PoolStore::lease_expiry(sql::Connection& connection, const std::string& source,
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

std::string PoolStore::later_than(std::int64_t time_ms, const std::string& id) const {
  return fmt::format("time_ms >= {0} AND (time_ms > {0} OR id > {1})", time_ms, dialect_.text(id));
}

}  // namespace hotrow::stock
