#include "sql/bulk_insert.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "sql/values_table.hpp"

namespace hotrow::sql {

std::string_view BulkInsert::Column::literal(std::size_t row) const {
  const std::size_t start = row == 0 ? 0 : ends[row - 1] + 1;
  return std::string_view(literals).substr(start, ends[row] - start);
}

void BulkInsert::row(std::initializer_list<Cell> cells) {
  columns_.resize(cells.size());
  for (auto next = columns_.begin(); const Cell& cell : cells) {
    Column& column = *next++;
    if (!column.ends.empty()) column.literals += ',';
    if (const auto* text = std::get_if<std::string_view>(&cell)) {
      dialect_.append_text(column.literals, *text);
    } else {
      column.literals += fmt::format_int(std::get<std::int64_t>(cell)).c_str();
    }
    column.ends.push_back(column.literals.size());
    const std::string_view literal = column.literal(column.ends.size() - 1);
    column.longest = std::max(column.longest, literal.size());
    column.varies = column.varies || literal != column.literal(0);
  }
  if (bytes() > statement_bytes) end_statement();
}

void BulkInsert::add_to(Pipeline& pipeline) {
  if (!columns_.empty()) end_statement();
  for (std::string& statement : std::exchange(statements_, {})) pipeline.add(std::move(statement));
}

std::size_t BulkInsert::bytes() const {
  std::size_t total = 0;
  for (const Column& column : columns_) total += column.literals.size();
  return total;
}

// For a few rows, plain VALUES is the quickest to plan.
void BulkInsert::end_statement() {
  constexpr std::size_t few_rows = 8;
  const bool has_many = row_count() > few_rows && std::ranges::any_of(columns_, &Column::varies);
  std::string rows;
  if (has_many && dialect_.engine() == Engine::postgres) {
    rows = as_arrays();
  } else if (has_many && dialect_.engine() == Engine::mysql && suits_derived_table()) {
    rows = as_derived_table();
  } else {
    rows = as_values();
  }
  statements_.push_back(fmt::format("INSERT INTO {} {}{}", into_, rows, ending_));
  columns_.clear();
}

// MySQL copies a derived table, with room for the longest value in each row. That pays only if it is narrow.
bool BulkInsert::suits_derived_table() const {
  constexpr std::size_t most_bytes = 100;
  std::size_t width = 0;
  for (const Column& column : columns_) width += column.varies ? column.longest : 0;
  return width <= most_bytes;
}

std::string BulkInsert::as_values() const {
  std::string text = "VALUES ";
  text.reserve(bytes() + 4 * row_count() + text.size());
  for (std::size_t row = 0; row < row_count(); ++row) {
    text += row == 0 ? "(" : ",(";
    for (const Column& column : columns_) text.append(column.literal(row)) += ',';
    text.back() = ')';
  }
  return text;
}

std::string BulkInsert::as_arrays() const {
  std::vector<std::string> selected;
  selected.reserve(columns_.size());
  for (const Column& column : columns_) {
    selected.push_back(column.varies ? fmt::format("unnest(ARRAY[{}])", column.literals)
                                     : std::string(column.literal(0)));
  }
  return fmt::format("SELECT {}", fmt::join(selected, ","));
}

std::string BulkInsert::as_derived_table() const {
  std::vector<const Column*> varying;
  std::vector<std::string> names;
  std::vector<std::string> selected;
  for (const Column& column : columns_) {
    if (column.varies) {
      varying.push_back(&column);
      selected.push_back(names.emplace_back(fmt::format("hotrow_c{}", names.size())));
    } else {
      selected.emplace_back(column.literal(0));
    }
  }
  ValuesTable table(dialect_, std::move(names));
  std::vector<std::string> literals(varying.size());
  for (std::size_t row = 0; row < row_count(); ++row) {
    for (std::size_t i = 0; i < varying.size(); ++i) literals[i] = varying[i]->literal(row);
    table.add(literals);
  }
  return table.select(fmt::to_string(fmt::join(selected, ",")));
}

}  // namespace hotrow::sql
