#include "sql/keyed_table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "sql/given.hpp"
#include "sql/values.hpp"

// Both statements join the table to `hotrow_given`, a list of literals. Its columns have names that no
// user's column has, so that a configured condition can name those without a table.

namespace hotrow::sql {
namespace {

KeyType key_type(const Setting& setting, const Column& column) {
  switch (column.type) {
    case Column::Type::integer: return KeyType::integer;
    case Column::Type::text: return KeyType::text;
    case Column::Type::uuid:
    case Column::Type::binary_uuid: return KeyType::uuid;
    default:
      setting.refuse(fmt::format(R"(column "{}" has the type "{}")", column.name, column.declared),
                     "use a key that is an integer, text, a uuid or BINARY(16)");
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
  for (const Column& column : key) types.push_back(key_type(setting, column));
  return KeyShape(std::move(types));
}

const UniqueKey& require_unique(const Table& table, const Setting& setting, const std::vector<Column>& key) {
  const auto in_key = [&](const std::string& name) {
    return std::ranges::count(key, name, &Column::name) > 0;
  };
  for (const UniqueKey& unique : table.unique_keys) {
    if (std::ranges::all_of(unique.columns, in_key)) return unique;
  }
  setting.refuse(fmt::format("the key is not unique in table \"{}\"", table.name),
                 "use the primary key, or add a unique index on the key's columns");
}

// The condition that `column` equals `given`, by the column's own rules and so through its index.
std::string equals(const Dialect& dialect, const Column& column, const std::string& given) {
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
  // A character that the column cannot hold turns into '?', which must not match a real one.
  return fmt::format("{} AND HEX(CONVERT({} USING utf8mb4)) = HEX({})", condition, converted, given);
}

// On PostgreSQL and SQLite a trigger or a policy can skip a row in silence. That must fail before COMMIT.
void add_complete_update(Trip& trip, const Dialect& dialect, std::size_t rows, std::string update) {
  constexpr auto skipped = "a trigger or a policy skipped the update";
  if (dialect.engine() == Engine::postgres) {
    trip.add(
        fmt::format("WITH changed AS ({} RETURNING 1) "
                    "SELECT CAST(CASE COUNT(*) WHEN {} THEN '0' ELSE '{}' END AS INTEGER) FROM changed",
                    update, rows, skipped));
    return;
  }
  // SQLite's readers run between its statements.
  trip.add(std::move(update)).add(fmt::format("SELECT 1 WHERE changes() <> {}", rows), [](Row) {
    throw Failure(Failure::Kind::rejected, skipped);
  });
}

std::string given_name(char kind, std::size_t index) { return fmt::format("hotrow_{}{}", kind, index); }

std::vector<std::string> given_names(std::size_t keys, std::size_t numbers, std::size_t texts) {
  std::vector<std::string> names;
  for (const auto& [kind, count] : {std::pair('k', keys), std::pair('n', numbers), std::pair('t', texts)}) {
    for (std::size_t i = 0; i < count; ++i) names.push_back(given_name(kind, i));
  }
  return names;
}

}  // namespace

KeyedTable::KeyedTable(Connection& connection, const Setting& section, const std::string& table,
                       const std::vector<std::string>& key)
    : dialect_(connection.dialect()),
      table_(require_table(connection, section / "table", table)),
      key_(find_columns(table_, section / "key", key)),
      joined_as_(table_.quoted),
      shape_(shape_of(section / "key", key_)) {
  const UniqueKey& unique = require_unique(table_, section / "key", key_);
  // MySQL would scan a small table, and so meet the locks on rows that nobody asked for.
  if (dialect_.engine() == Engine::mysql)
    joined_as_ += fmt::format(" FORCE INDEX ({})", dialect_.name(unique.index));
  for (std::size_t i = 0; i < key_.size(); ++i) {
    key_selected_ += (i == 0 ? "" : ", ") + Codec(dialect_, {}).selected(key_[i]);
    match_ += (i == 0 ? "" : " AND ") + equals(dialect_, key_[i], given_name('k', i));
  }
}

Definition KeyedTable::definition() const {
  std::vector<std::string> names;
  std::ranges::transform(key_, std::back_inserter(names), &Column::name);
  return {{"table", table_.identity}, {"key", fmt::to_string(fmt::join(names, ", "))}};
}

void KeyedTable::select(Trip& trip, std::span<const RowKey> keys, std::string_view expressions, Lock lock,
                        OnMatch on_match) const {
  Given given(dialect_, given_names(key_.size(), 1, 0));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (auto literals = key_literals(keys[i])) {
      literals->push_back(std::to_string(i));
      given.add(*literals);
    }
  }
  if (given.empty()) return;
  const bool postgres = dialect_.engine() == Engine::postgres;
  std::string locking = dialect_.lock(lock);
  if (postgres && lock != Lock::none) {
    locking.insert(locking.find("UPDATE") + 6, " OF " + dialect_.name(table_.name));
  }
  given.prefer_lookups(trip);
  trip.add(given.select(number(0), fmt::format("{}, {}", key_selected_, expressions), joined_as_, match_) +
               locking,
           [this, on_match = std::move(on_match)](Row row) {
             on_match(static_cast<std::size_t>(row.integer(0)), read_key(row.from(1)),
                      row.from(1 + key_.size()));
           });
}

std::vector<RowKey> KeyedTable::first_keys(Connection& connection, std::size_t limit) const {
  std::string order;
  std::string has_key = "1 = 1";
  for (const Column& column : key_) {
    const std::string name = table_.quoted + '.' + dialect_.name(column.name);
    order += (order.empty() ? "" : ", ") + name;
    has_key += fmt::format(" AND {} IS NOT NULL", name);
  }
  std::vector<RowKey> keys;
  connection.run(fmt::format("SELECT {} FROM {} WHERE {} ORDER BY {} LIMIT {}", key_selected_, table_.quoted,
                             has_key, order, limit),
                 [&](Row row) { keys.push_back(read_key(row)); });
  return keys;
}

std::string KeyedTable::wait_for(const RowKey& key) const {
  Trip trip;
  select(trip, std::span(&key, 1), "1", Lock::wait, {});
  return std::move(trip.statements.at(0).text);
}

void KeyedTable::update(Trip& trip, std::span<const Change> changes, std::string_view assignments) const {
  if (changes.empty()) return;
  Given given(dialect_,
              given_names(key_.size(), changes.front().numbers.size(), changes.front().texts.size()));
  for (const Change& change : changes) {
    auto literals = key_literals(change.row_key).value();
    for (const std::int64_t number : change.numbers) literals.push_back(std::to_string(number));
    for (const auto& text : change.texts) literals.push_back(text ? dialect_.text(*text) : "NULL");
    given.add(literals);
  }
  std::string update = given.update(joined_as_, assignments, match_);
  if (dialect_.engine() == Engine::mysql) return void(trip.add(std::move(update)));
  add_complete_update(trip, dialect_, changes.size(), std::move(update));
}

std::string KeyedTable::number(std::size_t index) { return given_name('n', index); }

std::string KeyedTable::text(std::size_t index, const Column& target) const {
  if (dialect_.engine() != Engine::postgres) return given_name('t', index);
  return fmt::format("CAST({} AS {})", given_name('t', index), target.declared);
}

// None for a key that no row can have. Sent along, it would make the database compare all of them as
// decimals.
std::optional<std::vector<std::string>> KeyedTable::key_literals(const RowKey& key) const {
  std::vector<std::string> parts = shape_.split(key);
  for (std::size_t i = 0; i < key_.size(); ++i) {
    const Column& column = key_[i];
    if (column.type == Column::Type::integer) {
      if (column.is_unsigned ? parts[i].starts_with('-') : !parse_integer<std::int64_t>(parts[i])) return {};
    } else {
      parts[i] = Codec(dialect_, {}).text_literal(column, parts[i]);
    }
  }
  return parts;
}

RowKey KeyedTable::read_key(Row row) const {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < key_.size(); ++i) {
    std::string part = row.text(i);
    if (shape_.types()[i] == KeyType::uuid) part = canonical_uuid(part).value();
    if (key_[i].is_unsigned)
      part.erase(0, std::min(part.find_first_not_of('0'), part.size() - 1));  // ZEROFILL
    parts.push_back(std::move(part));
  }
  return shape_.join(std::move(parts));
}

}  // namespace hotrow::sql
