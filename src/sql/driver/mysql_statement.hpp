#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include <mysql.h>

#include "hotrow/transaction.hpp"
#include "sql/connection.hpp"

namespace hotrow::sql {

// One use of a prepared statement of MySQL's. It blocks, and must not outlive its connection.
class MysqlStatement {
 public:
  explicit MysqlStatement(MYSQL* mysql);

  // These two return false on failure, which the error_ methods then describe.
  bool prepare(std::string_view text);
  // Gives the first result's rows to `on_row` as text. Throws `invalid_request` for a wrong number of
  // parameters.
  bool execute(std::span<const Parameter> parameters, const OnRow& on_row);

  // The count that the server has reported for execute().
  std::int64_t affected_rows() const;
  // These three describe the last failure. The texts are valid until the next call on this statement.
  unsigned error_number() const;
  const char* error_state() const;
  const char* error_message() const;

 private:
  bool read_rows(const OnRow& on_row);

  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement_;
};

}  // namespace hotrow::sql
