// Puts many rows of literals into one statement.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/connection.hpp"

namespace hotrow::sql {

// A table of literals, named hotrow_given, for joining many keys to their rows in one statement.
class ValuesTable {
 public:
  ValuesTable(const Dialect& dialect, std::vector<std::string> columns)
      : dialect_(dialect), columns_(std::move(columns)) {}

  // Adds a row, with one SQL literal for each column.
  void add(const std::vector<std::string>& literals);
  bool empty() const { return rows_ == 0; }

  // Selects from the literals alone.
  std::string select(std::string_view expressions) const;
  // These join the literals, which lead, to the rows of `other` that meet `condition`.
  std::string select(std::string_view own_columns, std::string_view others_columns, std::string_view other,
                     std::string_view condition) const;
  // As select(), where `condition` has a whole unique key. It never reads all of `other`, as PostgreSQL
  // otherwise does for each batch until it has analysed a table that is filling up.
  std::string look_up(std::string_view own_columns, std::string_view others_columns, std::string_view other,
                      std::string_view condition) const;
  std::string update(std::string_view other, std::string_view assignments, std::string_view condition) const;
  // Deletes the rows of `other` whose `columns` have the values of a row of literals.
  std::string erase(std::string_view other, std::span<const std::string_view> columns) const;
  // Put before a statement that joins, which PostgreSQL might otherwise answer by reading the whole other
  // table.
  void prefer_lookups(Pipeline& pipeline) const;

 private:
  std::string table() const;
  std::string join(std::string_view other, std::string_view condition) const;
  // One row needs no table, and is quicker without: this puts its literals in place of the columns' names.
  std::string inlined(std::string_view text) const;

  const Dialect& dialect_;
  std::vector<std::string> columns_;
  std::vector<std::string> first_;
  std::string text_;
  std::size_t rows_ = 0;
};

// Gathers rows into as few INSERT statements as the database's packet size allows.
class Insert {
 public:
  // `into` is like "hotrow_event (source, body)", and `ending` like Dialect::on_conflict().
  explicit Insert(std::string_view into, std::string ending = {});

  // Literals, separated by commas.
  void row(std::string_view values);
  // Adds nothing if there are no rows.
  void add_to(Pipeline& pipeline);

 private:
  std::string head_;
  std::string ending_;
  std::vector<std::string> statements_;
};

}  // namespace hotrow::sql
