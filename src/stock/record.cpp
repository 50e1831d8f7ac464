#include "stock/record.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sql/insert.hpp"

namespace hotrow::stock {
namespace {

std::vector<std::string> key_placeholders(const sql::KeyedTable& pool) {
  std::vector<std::string> names;
  for (const sql::Column& column : pool.key_columns()) names.push_back(":key." + column.name);
  return names;
}

std::vector<std::string> with_line_placeholders(std::vector<std::string> names) {
  names.insert(names.begin(), {":id", ":user", ":quantity", ":key"});
  return names;
}

}  // namespace

Record::Record(sql::Connection& connection, const sql::SourceTable& pool, const Setting& setting,
               const StockConfig::Record& config)
    : dialect_(connection.dialect()),
      shape_(pool.shape()),
      key_placeholders_(key_placeholders(pool)),
      table_(sql::require_table(connection, setting / "table", config.table)),
      values_(pool.codec(), table_, setting / "values", config.values,
              with_line_placeholders(key_placeholders_)) {
  names_key_parts_ = std::ranges::any_of(key_placeholders_, [&](const auto& name) { return has(name); });
  values_.require_complete(table_, setting / "values");
  const bool has_key =
      has(":key") || std::ranges::all_of(key_placeholders_, [&](const auto& name) { return has(name); });
  if (config.keep_on_release || has(":id") || (has_key && has(":user"))) return;
  (setting / "values")
      .refuse("a release could not find these rows to delete them",
              R"(store ":id", or both ":key" and ":user", or set on_release = "keep")");
}

bool Record::has(std::string_view placeholder) const {
  return std::ranges::count(values_.entries(), placeholder, &sql::Template::Entry::placeholder) > 0;
}

sql::Template::Fill Record::fill(const Entry& entry, const Entry::Item& item) const {
  sql::Template::Fill values{{":id", entry.id},
                             {":user", entry.user},
                             {":quantity", std::to_string(item.quantity)},
                             {":key", item.row_key}};
  if (!names_key_parts_) return values;
  const std::vector<std::string> parts = shape_.split(item.row_key);
  for (std::size_t i = 0; i < parts.size(); ++i) values[key_placeholders_[i]] = parts[i];
  return values;
}

void Record::insert(sql::Trip& trip, std::span<const Entry* const> entries, Time now) const {
  std::vector<std::string> cells;
  for (const auto& value : values_.entries()) cells.push_back(value.column.quoted);
  sql::Insert rows(fmt::format("{} ({})", table_.quoted, fmt::join(cells, ", ")));
  for (const Entry* entry : entries) {
    for (const Entry::Item& item : entry->items) {
      const auto values = fill(*entry, item);
      cells.clear();
      for (const auto& value : values_.entries()) cells.push_back(values_.literal(value, now, values));
      rows.row(fmt::to_string(fmt::join(cells, ",")));
    }
  }
  rows.add_to(trip);
}

// One row a line, since without ":id" the user's other orders of the same item look alike.
void Record::erase(sql::Trip& trip, std::span<const Entry* const> entries) const {
  for (const Entry* entry : entries) {
    for (const Entry::Item& item : entry->items) {
      const auto values = fill(*entry, item);
      std::vector<std::string> conditions;
      for (const auto& value : values_.entries()) {
        if (!values.contains(value.placeholder)) continue;
        const std::string literal = values_.literal(value, {}, values);
        conditions.push_back(value.column.quoted + (literal == "NULL" ? " IS " : " = ") + literal);
        // MySQL's usual collations would take another reservation's id for this one.
        if (value.placeholder == ":id" && !value.column.charset.empty()) {
          conditions.push_back(fmt::format("HEX(RTRIM(CONVERT({} USING utf8mb4))) = HEX(RTRIM({}))",
                                           value.column.quoted, literal));
        }
      }
      trip.add(sql::delete_one(dialect_, table_, fmt::to_string(fmt::join(conditions, " AND "))));
    }
  }
}

}  // namespace hotrow::stock
