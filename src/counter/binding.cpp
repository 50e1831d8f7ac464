#include "counter/binding.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.hpp"
#include "counter/ledger.hpp"
#include "sql/insert.hpp"

namespace hotrow::counter {
namespace {

bool is_among(const sql::Column& column, const std::vector<sql::Column>& columns) {
  return std::ranges::count(columns, column.name, &sql::Column::name) > 0;
}

}  // namespace

Binding::Binding(sql::Connection& connection, sql::Codec codec, std::string name, const CounterConfig& config)
    : name_(std::move(name)),
      config_(config),
      codec_(std::move(codec)),
      table_(connection, setting(), config.table, config.key),
      column_(table_.table().number_column(setting() / "column", config.column)) {
  if (is_among(column_, table_.key_columns())) {
    (setting() / "column")
        .refuse(fmt::format("column \"{}\" is part of the key", column_.name),
                "name the column that holds the count");
  }
  sql::require_writable(setting() / "column", column_);
  if (config.create) bind_create(*config.create);
  sql::Definition definition = table_.definition();
  definition["column"] = column_.name;
  defined_.emplace("counters", name_, std::move(definition));
}

std::string Binding::affected_by_change(sql::Connection& connection,
                                        const sql::Definition& /*before*/) const {
  return Ledger(connection.dialect(), name_).arrears(connection).deferred > 0 ? "deferred counts" : "";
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

void Binding::select(sql::Trip& trip, std::span<const RowKey> keys, sql::Lock lock, OnRow on_row) const {
  table_.select(trip, keys, column_.quoted, lock,
                [on_row = std::move(on_row)](std::size_t index, RowKey key, sql::Row row) {
                  on_row(index, {std::move(key), parse_units(row[0].value_or("0")).value_or(0).whole});
                });
}

void Binding::update(sql::Trip& trip, std::span<const Plan::Write> writes) const {
  std::vector<sql::KeyedTable::Change> changes;
  changes.reserve(writes.size());
  for (const Plan::Write& write : writes)
    changes.push_back({.row_key = write.key, .numbers = {write.amount}});
  table_.update(trip, changes, assignments());
}

std::string Binding::assignments() const {
  std::string text = fmt::format("{0} = COALESCE({0}, 0) + {1}", column_.quoted, sql::KeyedTable::number(0));
  // A view is not an edit, and assigning such a column to itself stops MySQL from setting it.
  for (const sql::Column& column : table_.table().columns) {
    if (column.auto_updated) text += fmt::format(", {0} = {0}", column.quoted);
  }
  return text;
}

void Binding::insert(sql::Trip& trip, std::span<const Plan::Write> writes, Time now) const {
  if (writes.empty()) return;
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
  insert.add_to(trip);
}

}  // namespace hotrow::counter
