#pragma once

#include <string>
#include <vector>

#include "sql/dialect.hpp"

namespace hotrow::sql {

// A table of literals, named hotrow_given, for joining many keys to their rows in one statement.
class Given {
 public:
  Given(const Dialect& dialect, std::vector<std::string> columns)
      : dialect_(dialect), columns_(std::move(columns)) {}

  void add(const std::vector<std::string>& literals);
  bool empty() const { return rows_ == 0; }

  std::string table() const;
  // table(), joined to `other` in such a way that it leads and the other's rows are looked up.
  std::string join(std::string_view other, std::string_view condition) const;

 private:
  const Dialect& dialect_;
  std::vector<std::string> columns_;
  std::string text_;
  std::size_t rows_ = 0;
};

}  // namespace hotrow::sql
