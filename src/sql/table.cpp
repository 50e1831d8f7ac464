#include "sql/table.hpp"

#include <algorithm>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include "base/text.hpp"

namespace hotrow::sql {
namespace {

std::string mend_name(std::string_view typed, const std::vector<std::string>& names,
                      std::string_view otherwise) {
  const auto near = nearest(typed, names);
  return near ? fmt::format("write \"{}\" if you meant that, or {}", *near, otherwise)
              : std::string(otherwise);
}

}  // namespace

const Column* Table::find(std::string_view column) const {
  const auto exact = std::ranges::find(columns, column, &Column::name);
  if (exact != columns.end()) return &*exact;
  const auto alike = [&](const Column& candidate) { return boost::iequals(candidate.name, column); };
  return std::ranges::count_if(columns, alike) == 1 ? &*std::ranges::find_if(columns, alike) : nullptr;
}

const Column& Table::column(const Setting& setting, std::string_view column) const {
  if (const Column* found = find(column)) return *found;
  std::vector<std::string> names;
  std::ranges::transform(columns, std::back_inserter(names), &Column::name);
  setting.refuse(fmt::format(R"(table "{}" has no column "{}")", name, column),
                 mend_name(column, names, fmt::format("name one of: {}", fmt::join(names, ", "))));
}

const Column& Table::number_column(const Setting& setting, std::string_view column) const {
  const Column& found = this->column(setting, column);
  if (found.is_number()) return found;
  setting.refuse(fmt::format("column \"{}\" is {}, not a number", found.name, found.declared),
                 "name an integer or DECIMAL column");
}

const Column& Table::time_column(const Setting& setting, std::string_view column) const {
  const Column& found = this->column(setting, column);
  if (found.is_time()) return found;
  setting.refuse(fmt::format("column \"{}\" is {}, not a date-time", found.name, found.declared),
                 "name a DATETIME or TIMESTAMP column");
}

Table require_table(Connection& connection, const Setting& setting, const std::string& name) {
  auto table = describe(connection, name);
  if (!table) {
    setting.refuse(fmt::format("the database has no table \"{}\" that this user can see", name),
                   mend_name(name, list_tables(connection), "create the table and grant rights on it"));
  }
  if (!table->transactional) {
    setting.refuse(fmt::format("table \"{}\" has no transactions", name),
                   fmt::format("run ALTER TABLE {} ENGINE = InnoDB", table->quoted));
  }
  return std::move(*table);
}

void require_writable(const Setting& setting, const Column& column) {
  if (column.generated) {
    setting.refuse(fmt::format(R"(column "{}" is generated)", column.name),
                   "name the columns that it is made from");
  }
  if (!column.loosely_typed && (column.declared == "real" || column.declared.starts_with("float"))) {
    setting.refuse(
        fmt::format(R"(column "{}" is {}, which keeps only six digits)", column.name, column.declared),
        "change it to an integer or DECIMAL");
  }
}

std::string require_condition(Connection& connection, const Setting& setting, const Table& table,
                              const std::string& condition) {
  if (condition.empty()) return "1";
  // The line break ends a comment that the condition may end with.
  std::string test = fmt::format("CASE WHEN ({}\n) THEN 1 ELSE 0 END", condition);
  try {
    connection.run(fmt::format("SELECT {0} FROM {1} WHERE {0} = 1 LIMIT 0", test, table.quoted));
  } catch (const Failure& failure) {
    if (failure.kind() != Failure::Kind::invalid && failure.kind() != Failure::Kind::rejected) throw;
    setting.refuse(fmt::format("the database refuses this condition: {}", failure.what()),
                   fmt::format("write what would follow WHERE in a query of \"{}\"", table.name));
  }
  return test;
}

}  // namespace hotrow::sql
