#include "counter/binding.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.hpp"
#include "base/units.hpp"
#include "counter/identity.hpp"
#include "sql/check.hpp"
#include "sql/values_table.hpp"

namespace hotrow::counter {
namespace {

bool is_among(const sql::Column& column, const std::vector<sql::Column>& columns) {
  return std::ranges::count(columns, column.name, &sql::Column::name) > 0;
}

bool is_true(sql::Connection& connection, std::string query) {
  bool truth = false;
  connection.run(std::move(query), [&](sql::Row row) { truth = row.truth(0); });
  return truth;
}

// Whether text in the column is equal only if its bytes are, and can be any UTF-8.
bool is_exact_text(sql::Connection& connection, const sql::Table& table, const sql::Column& column) {
  switch (connection.dialect().engine()) {
    case sql::Engine::mysql:
      return column.charset.empty() || column.collation.ends_with("nopad_bin") ||
             column.collation.ends_with("0900_bin");
    case sql::Engine::postgres:
      return (column.declared == "text" || column.declared == "character varying") &&
             column.collation.empty() &&
             is_true(connection, "SELECT current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')");
    case sql::Engine::sqlite: break;
  }
  // SQLite's catalog has no collations, but a UNION compares by that of its first column.
  return is_true(connection, fmt::format("SELECT COUNT(*) = 3 FROM (SELECT {} FROM {} WHERE 0 "
                                         "UNION SELECT 'a' UNION SELECT 'A' UNION SELECT 'a ')",
                                         column.quoted, table.quoted));
}

bool has_exact_key(sql::Connection& connection, const sql::KeyedTable& table) {
  return std::ranges::all_of(table.key_columns(), [&](const sql::Column& column) {
    return column.type != sql::Column::Type::text || is_exact_text(connection, table.table(), column);
  });
}

}  // namespace

Binding::Binding(sql::Connection& connection, sql::Codec codec, std::string name, const CounterConfig& config,
                 FindRedis redis)
    : name_(std::move(name)),
      config_(config),
      codec_(std::move(codec)),
      table_(connection, setting(), config.table, config.key),
      column_(table_.table().number_column(setting() / "column", config.column)),
      redis_(std::move(redis)),
      needs_key_lookup_(!has_exact_key(connection, table_)) {
  if (is_among(column_, table_.key_columns())) {
    (setting() / "column")
        .refuse(fmt::format("column \"{}\" is part of the key", column_.name),
                "name the column that holds the count");
  }
  sql::require_writable(setting() / "column", column_);
  sql::require_right_to_keep_timestamps(connection, setting() / "table", table_.table());
  if (config.create) bind_create(*config.create);
  sql::Definition definition = table_.definition();
  definition["column"] = column_.name;
  if (config.once_per) definition["once_per"] = config.once_per == forever ? "forever" : "a duration";
  if (config.record) {
    record_.emplace(connection, codec_, table_, setting() / "record", *config.record);
    definition.merge(record_->definition());
  }
  defined_.emplace("counters", name_, std::move(definition));
}

std::vector<const sql::Table*> Binding::tables() const {
  if (record_) return {&table_.table(), &record_->table()};
  return {&table_.table()};
}

std::string Binding::affected_by_change(sql::Connection& connection, const sql::Definition& before) const {
  return affected_state(connection, redis_ ? redis_() : nullptr, *this, before);
}

void Binding::adopt(sql::Connection& /*connection*/, const sql::Definition& /*before*/) const {}

void Binding::bind_create(const Values& values) {
  const Setting here = setting() / "create";
  std::vector<sql::Column> ours = table_.key_columns();
  ours.push_back(column_);
  create_.emplace(codec_, table_.table(), here, values, std::vector<std::string>());
  create_->require_complete(table_.table(), here, ours);
  for (const auto& entry : create_->entries()) {
    if (!is_among(entry.column, ours)) continue;
    here.refuse(fmt::format("column \"{}\" is filled in by the counter", entry.column.name), "leave it out");
  }
}

// A key that waits in Redis was checked against the columns as they were then.
bool Binding::fits(const RowKey& key) const {
  if (shape().types().size() == 1) return shape().canonical(Key(key)).has_value();
  const auto parts = json::parse(key, "key");
  if (!parts || !parts->is_array() || !std::ranges::all_of(parts->as_array(), &json::Value::is_string))
    return false;
  const auto parsed = json::to_key(*parts, "key");
  return parsed && shape().canonical(*parsed);
}

// MySQL takes 0 in an AUTO_INCREMENT column to mean the next number, which even a rollback uses up.
bool Binding::can_create(const RowKey& key) const {
  if (!create_ || !fits(key)) return false;
  const std::vector<std::string> parts = shape().split(key);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (table_.key_columns()[i].auto_increment && parts[i] == "0") return false;
  }
  return true;
}

void Binding::select(sql::Pipeline& pipeline, std::span<const RowKey> keys, sql::Lock lock,
                     OnRow on_row) const {
  std::vector<RowKey> fitting;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!fits(keys[i])) continue;
    fitting.push_back(keys[i]);
    places.push_back(i);
  }
  table_.select(
      pipeline, fitting, column_.quoted, lock,
      [places = std::move(places), on_row = std::move(on_row)](std::size_t index, RowKey key, sql::Row row) {
        on_row(places[index], {std::move(key), parse_units(row[0].value_or("0")).value_or(0).whole});
      });
}

bool Binding::may_hide_rows(sql::Connection& connection) const {
  bool may_hide = false;
  sql::Pipeline pipeline;
  table_.select_hides_rows(pipeline, may_hide);
  connection.run(std::move(pipeline));
  return may_hide;
}

void Binding::update(sql::Pipeline& pipeline, std::span<const Plan::Write> writes) const {
  std::vector<sql::KeyedTable::Change> changes;
  changes.reserve(writes.size());
  for (const Plan::Write& write : writes)
    changes.push_back({.row_key = write.key, .numbers = {write.amount}});
  table_.update(pipeline, changes, assignments());
}

std::string Binding::assignments() const {
  std::string text = fmt::format("{0} = COALESCE({0}, 0) + {1}", column_.quoted, sql::KeyedTable::number(0));
  // A view is not an edit, and assigning such a column to itself stops MySQL from setting it.
  for (const sql::Column& column : table_.table().columns) {
    if (column.auto_updated) text += fmt::format(", {0} = {0}", column.quoted);
  }
  return text;
}

std::map<RowKey, RowKey> Binding::create(sql::Connection& connection, std::span<const Plan::Write> rows,
                                         Time now) const {
  std::map<RowKey, RowKey> created;
  if (rows.empty()) return created;
  std::vector<RowKey> keys;
  std::ranges::transform(rows, std::back_inserter(keys), &Plan::Write::key);
  sql::Pipeline writes;
  insert(writes, rows, now);
  connection.write(std::move(writes));
  sql::Pipeline reads;
  select(reads, keys, sql::Lock::none,
         [&](std::size_t index, Due::Row row) { created[keys[index]] = std::move(row.key); });
  connection.run(std::move(reads));
  return created;
}

void Binding::insert(sql::Pipeline& pipeline, std::span<const Plan::Write> writes, Time now) const {
  std::string columns = column_.quoted;
  std::string constants;
  for (const sql::Column& column : table_.key_columns()) columns += ", " + column.quoted;
  for (const auto& entry : create_->entries()) {
    columns += ", " + entry.column.quoted;
    constants += ", " + create_->literal(entry, now);
  }
  sql::Insert insert(fmt::format("{} ({})", table_.table().quoted, columns));
  for (const Plan::Write& write : writes) {
    std::string values = std::to_string(write.amount);
    for (std::size_t i = 0; const std::string& part : shape().split(write.key)) {
      values += ", " + codec_.text_literal(table_.key_columns()[i++], part);
    }
    insert.row(values + constants);
  }
  insert.add_to(pipeline);
}

}  // namespace hotrow::counter
