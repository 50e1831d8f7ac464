#pragma once

#include <functional>
#include <span>
#include <string>

#include "sql/connection.hpp"
#include "stock/shelf.hpp"

namespace hotrow::stock {

// A pool's rows in our own tables: its entries, and its users' allowances.
class Ledger {
 public:
  Ledger(const sql::Dialect& dialect, const std::string& pool)
      : dialect_(dialect), pool_(dialect.text(pool)) {}

  void select(sql::Trip& trip, std::span<const std::string> ids, sql::Lock lock,
              std::function<void(Entry)> on_entry) const;
  // The bytes of each entry that exists.
  void select_sizes(sql::Trip& trip, std::span<const std::string> ids,
                    std::map<std::string, std::size_t>& sizes) const;
  // Fills in the allowances that `shelf` lists.
  void select_allowances(sql::Trip& trip, Shelf& shelf) const;
  // Writes the entries and allowances that are new or have changed.
  void save(sql::Trip& trip, const Shelf& shelf) const;

  // A statement that waits for an entry's lock.
  std::string wait_for(const std::string& id) const;

  // Counts the open holds, and those of them that are past their deadline.
  void count_holds(sql::Trip& trip, std::int64_t& open, std::int64_t& overdue) const;
  // The ids of holds that are claimed or overdue.
  std::vector<std::string> unsettled(sql::Connection& connection, std::size_t limit) const;
  // Deletes entries that finished more than `retain` ago, and returns how many.
  std::size_t forget(sql::Connection& connection, Duration retain, std::size_t limit) const;

 private:
  std::string with_ids(std::span<const std::string> ids) const;

  const sql::Dialect& dialect_;
  std::string pool_;  // as a literal
};

}  // namespace hotrow::stock
