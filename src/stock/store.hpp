#pragma once

#include <functional>
#include <span>
#include <string>

#include "sql/connection.hpp"
#include "stock/batch_state.hpp"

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

// A pool's rows in our own tables: its entries, and its users' allowances and totals.
class ReservationStore {
 public:
  ReservationStore(const sql::Dialect& dialect, const std::string& pool)
      : dialect_(dialect), pool_(dialect.text(pool)) {}

  void select(sql::Pipeline& pipeline, std::span<const std::string> ids, sql::Lock lock,
              std::function<void(Entry)> on_entry) const;
  // The bytes of each entry that exists.
  void select_sizes(sql::Pipeline& pipeline, std::span<const std::string> ids,
                    std::map<std::string, std::size_t>& sizes) const;
  // Fills in the allowances and totals that `batch` lists.
  void select_allowances(sql::Pipeline& pipeline, BatchState& batch) const;
  // Writes the entries, allowances and totals that are new or have changed.
  void save(sql::Pipeline& pipeline, const BatchState& batch) const;

  // A statement that waits for an entry's lock.
  std::string wait_for(const std::string& id) const;

  // Counts the open holds, and those of them that are past their deadline.
  void count_holds(sql::Pipeline& pipeline, std::int64_t& open, std::int64_t& overdue) const;
  // These say whether the pool has any.
  bool has_open_holds(sql::Connection& connection) const;
  bool has_sales(sql::Connection& connection) const;
  bool has_allowances(sql::Connection& connection) const;
  // Gives every open hold, some hundreds at a time, to a function that may use the connection.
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
  // Deletes entries that finished more than `retain` ago, and returns how many.
  std::size_t forget(sql::Connection& connection, Duration retain, std::size_t limit) const;

 private:
  void save_totals(sql::Pipeline& pipeline, const BatchState& batch) const;
  bool has_any(sql::Connection& connection, std::string_view table, std::string_view condition) const;
  std::string later_than(std::int64_t time_ms, const std::string& id) const;
  std::string with_ids(std::span<const std::string> ids) const;

  const sql::Dialect& dialect_;
  std::string pool_;  // as a literal
};

}  // namespace hotrow::stock
