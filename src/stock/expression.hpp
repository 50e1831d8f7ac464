#pragma once

#include <span>
#include <string>

#include "sql/keyed_table.hpp"
#include "sql/user_sql.hpp"
#include "stock/estimate.hpp"

namespace hotrow::stock {

// The setting `available` or `available_to_user`: a number in the user's SQL, over the row `t`.
class Expression {
 public:
  // `placeholders` are those that it may read. Throws BadSetting unless the database computes a number from
  // it.
  Expression(sql::Connection& connection, const sql::KeyedTable& table, const Setting& setting,
             const std::string& text, const std::vector<std::string_view>& placeholders);

  bool reads_data() const { return sql_.has(":data"); }

  // Adds a statement that evaluates it for probes whose rows are named by their own keys. It must not be the
  // statement that locks them, whose subqueries may see the other tables as they were before the wait.
  void select(sql::Pipeline& pipeline, const sql::KeyedTable& table, std::vector<Probe> probes,
              ProbeValues& found) const;
  // In brackets, for a query in which the row is `t`.
  std::string text(const std::optional<std::string>& user, const std::optional<std::string>& data) const;

 private:
  void require_number(sql::Connection& connection, const sql::KeyedTable& table) const;

  sql::Dialect dialect_;
  sql::UserSql sql_;
};

// A count as the database prints it. NULL is none. Throws a `rejected` sql::Failure for anything but a
// number.
std::optional<Units> read_units(sql::Row::Cell cell);

}  // namespace hotrow::stock
