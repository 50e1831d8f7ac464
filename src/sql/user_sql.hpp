#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/setting.hpp"
#include "sql/connection.hpp"

namespace hotrow::sql {

// An expression or a statement from the config, with placeholders such as `:user`. What stands in quotes or
// comments is no placeholder, and neither is PostgreSQL's `::`.
class UserSql {
 public:
  // The SQL to put in place of each placeholder.
  using Fill = std::map<std::string_view, std::string>;

  // Refuses `setting` for a placeholder that is not among `known`, or for more than one statement.
  UserSql(Engine engine, Setting setting, std::string_view text, const std::vector<std::string_view>& known);

  bool has(std::string_view placeholder) const;
  // Its names and keywords in lower case and without quotes, in their order.
  const std::vector<std::string>& words() const { return words_; }

  // `fill` must have every placeholder that it has. What is filled in is not searched for placeholders.
  std::string with(const Fill& fill) const;
  // The same for placeholders that stand for tables. One that is given no alias gets one.
  std::string with_tables(const Fill& fill) const;

  // Runs a statement that is made from it, and refuses its setting with the server's words if that fails.
  void require_accepted(Connection& connection, std::string statement, const std::string& fix,
                        OnRow on_row = {}) const;
  const Setting& setting() const { return setting_; }

 private:
  struct Piece {
    std::string text;
    std::string placeholder;  // that follows the text; empty in the last piece
    bool has_alias = false;
  };

  std::vector<std::string_view> split(Engine engine, std::string_view text) const;

  Setting setting_;
  std::vector<Piece> pieces_;
  std::vector<std::string> words_;
};

}  // namespace hotrow::sql
