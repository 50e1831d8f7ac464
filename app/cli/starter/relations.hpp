// How the tables of a database refer to each other, by their foreign keys or else by their names.
#pragma once

#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sql/connection.hpp"
#include "sql/table.hpp"

namespace hotrow::starter {

// The names of a table and of a table that it has a foreign key to.
using ForeignKeys = std::set<std::pair<std::string, std::string>>;

// Of the tables that can be named without a schema. Throws Failure.
ForeignKeys read_foreign_keys(sql::Connection& connection);

// Its answers err towards a relation. The tables must outlive it.
class Relations {
 public:
  Relations(std::span<const sql::Table> tables, ForeignKeys foreign_keys);

  // The table's name, without the words that start the name of every table.
  std::string bare_name(const sql::Table& table) const;
  // The other tables that `table` refers to.
  std::vector<const sql::Table*> parents_of(const sql::Table& table) const;
  // The other tables that refer to `table`, or that name the same goods, as by a column "sku".
  std::vector<const sql::Table*> children_of(const sql::Table& table) const;

 private:
  bool refers(const sql::Table& from, const sql::Table& to) const;

  std::span<const sql::Table> tables_;
  ForeignKeys foreign_keys_;
  std::size_t shared_words_;
};

}  // namespace hotrow::starter
