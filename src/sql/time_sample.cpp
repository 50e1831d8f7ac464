#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "sql/table.hpp"
#include "sql/time_form.hpp"

namespace hotrow::sql {
namespace {

using FormCounts = std::map<TimeForm, int>;

// Numbers win over any amount of text, which DEFAULT CURRENT_TIMESTAMP writes whatever the application does.
std::optional<TimeForm> most_common(const FormCounts& counts) {
  const auto rank = [](const auto& count) { return std::pair(count.first.is_number(), count.second); };
  return counts.empty() ? std::nullopt : std::optional(std::ranges::max_element(counts, {}, rank)->first);
}

std::optional<TimeForm> sample_column(Connection& connection, const std::string& quoted_table,
                                      const std::string& quoted_column) try {
  FormCounts counts;
  connection.run(fmt::format("SELECT typeof({0}) = 'text', substr({0}, 1, 40) FROM {1} NOT INDEXED LIMIT 100",
                             quoted_column, quoted_table),
                 [&](Row row) {
                   const auto form = row.truth(0) ? form_of_text(row.text(1)) : form_of_number(row.text(1));
                   if (form) ++counts[*form];
                 });
  return most_common(counts);
} catch (const Failure& failure) {
  if (failure.kind() != Failure::Kind::invalid) throw;
  return std::nullopt;  // a generated column may need a function that only the application has
}

// Here numbers need a majority, since one odd column must not decide for the others.
TimeForm sample_database(Connection& connection, const std::string& declared) {
  const Dialect& dialect = connection.dialect();
  std::vector<std::pair<std::string, std::string>> columns;
  connection.run(
      fmt::format("SELECT t.name, c.name FROM (SELECT name FROM pragma_table_list "
                  "WHERE type = 'table' AND schema = 'main' ORDER BY name LIMIT 200) t, "
                  "pragma_table_info(t.name) c WHERE c.type = {} COLLATE NOCASE LIMIT 50",
                  dialect.text(declared)),
      [&](Row row) { columns.emplace_back(dialect.name(row.text(0)), dialect.name(row.text(1))); });
  FormCounts counts;
  for (const auto& [table, column] : columns) {
    if (const auto form = sample_column(connection, table, column)) ++counts[*form];
  }
  return counts.empty() ? TimeForm()
                        : std::ranges::max_element(counts, {}, &FormCounts::value_type::second)->first;
}

}  // namespace

void sample_time_forms(Connection& connection, Table& table) {
  if (table.name.starts_with(connection.dialect().table_prefix())) return;
  std::map<std::string, TimeForm> of_type;
  for (Column& column : table.columns) {
    if (!column.is_time()) continue;
    auto form = sample_column(connection, table.quoted, column.quoted);
    if (!form && column.type == Column::Type::local_time && !column.is_date()) {
      if (!of_type.contains(column.declared))
        of_type[column.declared] = sample_database(connection, column.declared);
      form = of_type[column.declared];
    }
    // A date-time column keeps the time of day, even if its first rows have none.
    if (form && form->unit != TimeForm::Unit::date) column.time_form = *form;
  }
}

}  // namespace hotrow::sql
