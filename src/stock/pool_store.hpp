#pragma once

#include <functional>
#include <span>
#include <string>

#include "sql/connection.hpp"
#include "stock/pool_state.hpp"

namespace hotrow::stock {

// Some of the holds that are overdue or claimed.
struct DueHolds {
  // A place in the index of the reservations.
  struct Position {
    std::size_t state = 0;
    std::optional<std::int64_t> time_ms;
    std::string id;
  };

  std::vector<std::string> ids;
  std::optional<Position> next;  // none after the last
  std::int64_t lease = 0;        // under which an instance is expiring the pool's holds, if one is
};

// What concerns one pool as a whole in our own tables: its holds, and its users' allowances and totals. A
// method with a pipeline only adds statements, and one with a connection blocks.
class PoolStore {
 public:
  PoolStore(const sql::Dialect& dialect, const std::string& pool)
      : dialect_(dialect), name_(pool), pool_(dialect.text(pool)) {}

  // Fills in the allowances and totals that `pool` lists.
  void select_allowances(sql::Pipeline& pipeline, PoolState& pool) const;
  // Writes those that have changed.
  void save_allowances(sql::Pipeline& pipeline, const PoolState& pool) const;

  // Counts the open holds, and those of them that are past their deadline.
  void count_holds(sql::Pipeline& pipeline, std::int64_t& open, std::int64_t& overdue) const;
  // These say whether the pool has any.
  bool has_open_holds(sql::Connection& connection) const;
  bool has_sales(sql::Connection& connection) const;
  bool has_allowances(sql::Connection& connection) const;
  // Gives the pool's part of every open hold, some hundreds at a time, to a function that may use the
  // connection.
  void for_open_holds(sql::Connection& connection,
                      const std::function<void(std::span<const Entry>)>& on_some) const;
  void clear_totals(sql::Connection& connection) const;
  // Up to `limit` of them, in one round trip.
  DueHolds due_holds(sql::Connection& connection, const std::string& source, const DueHolds::Position& after,
                     std::size_t limit) const;
  // Takes the lease for expiring holds, or renews `ours`. Returns the new one, or 0 if another instance has
  // it.
  std::int64_t lease_expiry(sql::Connection& connection, const std::string& source, std::int64_t ours,
                            Duration length) const;

 private:
  void save_totals(sql::Pipeline& pipeline, const PoolState& pool) const;
  bool has_any(sql::Connection& connection, std::string_view table, std::string_view condition) const;
  std::string later_than(std::int64_t time_ms, const std::string& id) const;

  const sql::Dialect& dialect_;
  std::string name_;
  std::string pool_;  // as a literal
};

}  // namespace hotrow::stock
