#pragma once

#include <functional>
#include <span>
#include <string>

#include "sql/connection.hpp"
#include "stock/shelf.hpp"

namespace hotrow::stock {

// A pool's rows in our own tables: its entries, and its users' allowances and totals.
class Ledger {
 public:
  Ledger(const sql::Dialect& dialect, const std::string& pool)
      : dialect_(dialect), pool_(dialect.text(pool)) {}

  void select(sql::Trip& trip, std::span<const std::string> ids, sql::Lock lock,
              std::function<void(Entry)> on_entry) const;
  // The bytes of each entry that exists.
  void select_sizes(sql::Trip& trip, std::span<const std::string> ids,
                    std::map<std::string, std::size_t>& sizes) const;
  // Fills in the allowances and totals that `shelf` lists.
  void select_allowances(sql::Trip& trip, Shelf& shelf) const;
  // Writes the entries, allowances and totals that are new or have changed.
  void save(sql::Trip& trip, const Shelf& shelf) const;

  // A statement that waits for an entry's lock.
  std::string wait_for(const std::string& id) const;

  // Counts the open holds, and those of them that are past their deadline.
  void count_holds(sql::Trip& trip, std::int64_t& open, std::int64_t& overdue) const;
  // These say whether the pool has any.
  bool has_open_holds(sql::Connection& connection) const;
  bool has_sales(sql::Connection& connection) const;
  bool has_allowances(sql::Connection& connection) const;
  // Gives every open hold, some hundreds at a time, to a function that may use the connection.
  void for_open_holds(sql::Connection& connection,
                      const std::function<void(std::span<const Entry>)>& on_some) const;
  void clear_totals(sql::Connection& connection) const;
  // The ids of holds that are claimed or overdue.
  std::vector<std::string> unsettled(sql::Connection& connection, std::size_t limit) const;
  // Deletes entries that finished more than `retain` ago, and returns how many.
  std::size_t forget(sql::Connection& connection, Duration retain, std::size_t limit) const;

 private:
  void save_totals(sql::Trip& trip, const Shelf& shelf) const;
  bool has_any(sql::Connection& connection, std::string_view table, std::string_view condition) const;
  std::string with_ids(std::span<const std::string> ids) const;

  const sql::Dialect& dialect_;
  std::string pool_;  // as a literal
};

}  // namespace hotrow::stock
