#include "sql/key_columns.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "sql/values.hpp"

namespace hotrow::sql {
namespace {

std::optional<KeyType> key_type(const Column& column) {
  if (column.is_date()) return KeyType::date;
  switch (column.type) {
    case Column::Type::integer: return KeyType::integer;
    case Column::Type::text: return KeyType::text;
    case Column::Type::uuid:
    case Column::Type::binary_uuid: return KeyType::uuid;
    default: return std::nullopt;
  }
}

std::vector<Column> find_columns(const Table& table, const Setting& setting,
                                 const std::vector<std::string>& names) {
  std::vector<Column> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back(table.column(setting, name));
  return columns;
}

KeyShape shape_of(const Setting& setting, const std::vector<Column>& key) {
  std::vector<KeyType> types;
  types.reserve(key.size());
  for (const Column& column : key) {
    if (!key_type(column)) {
      setting.refuse(fmt::format(R"(column "{}" has the type "{}")", column.name, column.declared),
                     "use a key that is an integer, text, a date, a uuid or BINARY(16)");
    }
    types.push_back(*key_type(column));
  }
  return KeyShape(std::move(types));
}

}  // namespace

std::string column_equals(const Dialect& dialect, const Column& column, const std::string& given) {
  if (dialect.engine() == Engine::postgres && column.type != Column::Type::integer) {
    return fmt::format("{} = CAST({} AS {})", column.quoted, given, column.declared);
  }
  if (dialect.engine() != Engine::mysql || column.type != Column::Type::text) {
    return fmt::format("{} = {}", column.quoted, given);
  }
  if (column.charset.empty()) return fmt::format("{} = CAST({} AS BINARY)", column.quoted, given);
  const std::string converted = fmt::format("CONVERT({} USING {})", given, column.charset);
  std::string condition = fmt::format("{} = {} COLLATE {}", column.quoted, converted, column.collation);
  if (column.charset == "utf8mb4") return condition;
  // A character that the column cannot store turns into '?', which must not match a real one.
  return fmt::format("{} AND HEX(CONVERT({} USING utf8mb4)) = HEX({})", condition, converted, given);
}

// NOLINTNEXTLINE(modernize-pass-by-value): every caller lends a connection's dialect
KeyColumns::KeyColumns(const Dialect& dialect, const Table& table, const Setting& setting,
                       const std::vector<std::string>& names)
    : dialect_(dialect), columns_(find_columns(table, setting, names)), shape_(shape_of(setting, columns_)) {
  for (const Column& column : columns_)
    selected_ += (selected_.empty() ? "" : ", ") + Codec(dialect_, {}).selected(column);
}

std::optional<KeyColumns> KeyColumns::primary_key(const Dialect& dialect, const Table& table) {
  for (const UniqueKey& key : table.unique_keys) {
    // SQLite's primary key has no index name, and its columns need not be declared NOT NULL.
    const auto is_usable = [&](const std::string& name) {
      const Column* column = table.find(name);
      return column && key_type(*column) && (!column->nullable || key.index.empty());
    };
    if (std::ranges::all_of(key.columns, is_usable))
      return KeyColumns(dialect, table, Setting(""), key.columns);
  }
  return std::nullopt;
}

std::string KeyColumns::names() const {
  std::string list;
  for (const Column& column : columns_) list += (list.empty() ? "" : ", ") + column.name;
  return list;
}

bool KeyColumns::contains(const std::string& name) const {
  return std::ranges::count(columns_, name, &Column::name) > 0;
}

RowKey KeyColumns::read(Row row) const {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    std::string part = row.text(i);
    if (shape_.types()[i] == KeyType::uuid) part = canonical_uuid(part).value_or(part);
    if (columns_[i].is_unsigned)
      part.erase(0, std::min(part.find_first_not_of('0'), part.size() - 1));  // ZEROFILL
    parts.push_back(std::move(part));
  }
  return shape_.join(std::move(parts));
}

bool KeyColumns::is_exact(const RowKey& key) const {
  const std::vector<std::string> parts = shape_.split(key);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (shape_.types()[i] == KeyType::uuid &&
        (dialect_.engine() == Engine::sqlite || !canonical_uuid(parts[i])))
      return false;
  }
  return true;
}

// Sent along, an integer that is out of range would make the database compare all of them as decimals.
std::optional<std::vector<std::string>> KeyColumns::literals(const RowKey& key) const {
  std::vector<std::string> parts = shape_.split(key);
  if (parts.size() != columns_.size())
    throw Failure(Failure::Kind::rejected, fmt::format("{} is not a key of ({})", key, names()));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Column& column = columns_[i];
    if (column.type != Column::Type::integer) {
      parts[i] = Codec(dialect_, {}).text_literal(column, parts[i]);
    } else if (column.is_unsigned ? !parse_integer<std::uint64_t>(parts[i])
                                  : !parse_integer<std::int64_t>(parts[i])) {
      return std::nullopt;
    }
  }
  return parts;
}

std::string KeyColumns::match(const std::vector<std::string>& values) const {
  std::string condition;
  for (std::size_t i = 0; i < columns_.size(); ++i)
    condition += (i == 0 ? "" : " AND ") + column_equals(dialect_, columns_[i], values[i]);
  return condition;
}

}  // namespace hotrow::sql
