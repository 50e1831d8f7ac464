#include "sql/driver/mysql_statement.hpp"

#include <algorithm>
#include <concepts>
#include <new>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "sql/parameters.hpp"

namespace hotrow::sql {
namespace {

// Points `bind` at one parameter, which has the type that the server would give it as a literal.
struct MysqlBinder {
  void operator()(std::monostate) const { bind.buffer_type = MYSQL_TYPE_NULL; }
  template <std::integral T>
  void operator()(const T& number) const {
    point_at(std::same_as<T, bool> ? MYSQL_TYPE_TINY : MYSQL_TYPE_LONGLONG, &number, sizeof number);
    bind.is_unsigned = std::same_as<T, std::uint64_t>;
  }
  // Without an exponent it is a DECIMAL, so that arithmetic with a DECIMAL column stays exact.
  void operator()(const double& number) const {
    digits = decimal_text(number);
    if (digits.find('e') != std::string::npos) return point_at(MYSQL_TYPE_DOUBLE, &number, sizeof number);
    point_at(MYSQL_TYPE_NEWDECIMAL, digits.data(), digits.size());
  }
  void operator()(std::string_view text) const {
    point_at(MYSQL_TYPE_STRING, text.empty() ? "" : text.data(), text.size());
  }

  void point_at(enum_field_types type, const void* value, std::size_t bytes) const {
    bind.buffer_type = type;
    bind.buffer = const_cast<void*>(value);  // the driver only reads it
    bind.buffer_length = bytes;
  }

  MYSQL_BIND& bind;
  std::string& digits;  // lives as long as `bind`
};

}  // namespace

MysqlStatement::MysqlStatement(MYSQL* mysql) : statement_(mysql_stmt_init(mysql), mysql_stmt_close) {
  if (!statement_) throw std::bad_alloc();
  const my_bool on = 1;
  mysql_stmt_attr_set(statement_.get(), STMT_ATTR_UPDATE_MAX_LENGTH, &on);
}

bool MysqlStatement::prepare(std::string_view text) {
  return mysql_stmt_prepare(statement_.get(), text.empty() ? "" : text.data(), text.size()) == 0;
}

bool MysqlStatement::execute(std::span<const Parameter> parameters, const OnRow& on_row) {
  MYSQL_STMT* statement = statement_.get();
  require_parameter_count(mysql_stmt_param_count(statement), parameters.size());
  std::vector<MYSQL_BIND> binds(parameters.size());
  std::vector<std::string> digits(parameters.size());
  for (std::size_t i = 0; i < binds.size(); ++i)
    std::visit(MysqlBinder{binds[i], digits[i]}, parameters[i].value);
  if (!binds.empty() && mysql_stmt_bind_param(statement, binds.data()) != 0) return false;
  if (mysql_stmt_execute(statement) != 0 || !read_rows(on_row)) return false;
  // A CALL has further results, and may fail in any of them.
  while (mysql_stmt_more_results(statement) != 0) {
    mysql_stmt_free_result(statement);
    if (mysql_stmt_next_result(statement) != 0 || !read_rows([](Row) {})) return false;
  }
  return true;
}

// The server sends binary values, and the driver prints them into our buffers.
bool MysqlStatement::read_rows(const OnRow& on_row) {
  constexpr unsigned long longest_number = 400;  // a DOUBLE without an exponent
  MYSQL_STMT* statement = statement_.get();
  const unsigned columns = mysql_stmt_field_count(statement);
  if (columns == 0) return true;
  if (mysql_stmt_store_result(statement) != 0) return false;
  const MYSQL_FIELD* fields = mariadb_stmt_fetch_fields(statement);
  std::vector<MYSQL_BIND> binds(columns);
  std::vector<std::string> buffers(columns);
  for (unsigned i = 0; i < columns; ++i) {
    buffers[i].resize(std::max(fields[i].max_length, longest_number) + 1);
    binds[i].buffer_type = MYSQL_TYPE_STRING;
    binds[i].buffer = buffers[i].data();
    binds[i].buffer_length = buffers[i].size();
    binds[i].length = &binds[i].length_value;
    binds[i].is_null = &binds[i].is_null_value;
  }
  if (mysql_stmt_bind_result(statement, binds.data()) != 0) return false;
  std::vector<Row::Cell> cells(columns);
  int status = 0;
  while ((status = mysql_stmt_fetch(statement)) == 0) {
    for (unsigned i = 0; i < columns; ++i) {
      cells[i].reset();
      if (binds[i].is_null_value == 0) cells[i].emplace(buffers[i].data(), binds[i].length_value);
    }
    on_row(Row(cells));
  }
  return status == MYSQL_NO_DATA;
}

std::int64_t MysqlStatement::affected_rows() const {
  return static_cast<std::int64_t>(mysql_stmt_affected_rows(statement_.get()));
}

unsigned MysqlStatement::error_number() const { return mysql_stmt_errno(statement_.get()); }

const char* MysqlStatement::error_state() const { return mysql_stmt_sqlstate(statement_.get()); }

const char* MysqlStatement::error_message() const { return mysql_stmt_error(statement_.get()); }

}  // namespace hotrow::sql
