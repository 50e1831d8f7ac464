#pragma once

#include <string>
#include <vector>

#include "sql/source_table.hpp"
#include "sql/user_sql.hpp"
#include "stock/pool_state.hpp"

namespace hotrow::stock {

// The setting `write`: the user's statements, which read a batch's changes as the tables `:lines` and
// `:rows`.
class Writes {
 public:
  // Throws BadSetting unless the database accepts each statement. It runs none of them.
  Writes(sql::Connection& connection, const sql::SourceTable& table, const Setting& setting,
         const std::vector<std::string>& statements);

  // Whether a statement has this name of a table or a column.
  bool mentions(const std::string& name) const;

  // Adds each statement once, unless nothing has changed.
  void add_to(sql::Pipeline& pipeline, const sql::SourceTable& table,
              const PoolState::Changes& changes) const;

 private:
  // A column of `:lines` or `:rows`, and the expression that gives a literal in it its type.
  struct Column {
    std::string name;
    std::string typed;
  };
  using Literals = std::vector<std::string>;

  void require_transactional_tables(sql::Connection& connection) const;
  sql::UserSql::Fill tables_of(const sql::SourceTable& table, const PoolState::Changes& changes,
                               bool all) const;
  std::string table_of(const std::vector<Column>& columns, const std::vector<Literals>& rows) const;

  sql::Dialect dialect_;
  std::vector<sql::UserSql> statements_;
  std::vector<Column> line_columns_;
  std::vector<Column> row_columns_;
};

}  // namespace hotrow::stock
