#include "stock/binding.hpp"

#include <fmt/core.h>

#include "base/units.hpp"
#include "stock/ledger.hpp"

namespace hotrow::stock {
namespace {

std::optional<Units> read_units(sql::Row::Cell cell) {
  if (!cell) return std::nullopt;
  if (const auto units = parse_units(*cell)) return units;
  throw sql::Failure(sql::Failure::Kind::rejected,
                     fmt::format("a count of the row is '{}', not a number", *cell));
}

}  // namespace

Binding::Binding(sql::Connection& connection, const sql::Codec& codec, std::string pool,
                 const StockConfig& settings)
    : name(std::move(pool)),
      source("stock/" + name),
      config(settings),
      table_(connection, codec, Setting("stock") / name, settings),
      columns_(count_columns(settings)) {
  const Setting section = Setting("stock") / name;
  const sql::Table& described = table_.table();
  const auto bound = [&](std::optional<sql::Column>& column, const char* setting, const std::string& named) {
    return named.empty() ? "NULL"
                         : codec.selected(column.emplace(described.time_column(section / setting, named)));
  };
  std::string per_user = "NULL";
  if (config.per_user) {
    const auto* column = std::get_if<std::string>(&*config.per_user);
    per_user = column ? described.number_column(section / "per_user", *column).quoted
                      : std::to_string(std::get<std::int64_t>(*config.per_user));
  }
  selected_ = fmt::format("{}, {}, {}, {}", table_.listed(), bound(opens_at_, "opens_at", config.opens_at),
                          bound(closes_at_, "closes_at", config.closes_at), per_user);
  bind_counts(section);
  selected_ += table_.included();
  if (config.status) bind_status(connection, section / "status");
  if (config.record) record_.emplace(connection, table_, section / "record", *config.record);
  defined_.emplace("stock", name, table_.definition());
}

std::string Binding::affected_by_change(sql::Connection& connection,
                                        const sql::Definition& /*before*/) const {
  std::int64_t open = 0;
  std::int64_t overdue = 0;
  sql::Trip trip;
  Ledger(connection.dialect(), name).count_holds(trip, open, overdue);
  connection.run(std::move(trip));
  return open > 0 ? "open holds" : "";
}

void Binding::adopt(sql::Connection& /*connection*/, const sql::Definition& /*before*/) const {}

std::vector<const sql::Table*> Binding::tables() const { return {&table_.table()}; }

void Binding::bind_counts(const Setting& section) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Setting setting = section / columns_[i].setting;
    const sql::Column& column = table_.table().number_column(setting, columns_[i].column);
    table_.claim(setting, column);
    const std::string before =
        columns_[i].null_is_unlimited ? column.quoted : "COALESCE(" + column.quoted + ", 0)";
    assignments_ +=
        fmt::format("{}{} = {} + {}", i == 0 ? "" : ", ", column.quoted, before, sql::KeyedTable::number(i));
    selected_ += ", " + column.quoted;
  }
}

void Binding::bind_status(sql::Connection& connection, const Setting& setting) {
  const sql::Column& column = table_.table().column(setting / "column", config.status->column);
  table_.claim(setting / "column", column);
  const auto available =
      table_.require_literal(connection, setting / "available", column, config.status->available);
  const auto sold_out =
      table_.require_literal(connection, setting / "sold_out", column, config.status->sold_out);
  assignments_ += fmt::format(
      ", {0} = CASE WHEN {1} = {4} AND {0} = {3} THEN {2} WHEN {1} = {5} AND {0} = {2} THEN {3} ELSE {0} END",
      column.quoted, sql::KeyedTable::number(columns_.size()), available, sold_out,
      static_cast<int>(Item::Status::available), static_cast<int>(Item::Status::sold_out));
}

Shelf Binding::empty_shelf() const {
  return {.columns = columns_,
          .limits_users = config.per_user.has_value(),
          .has_record = record_.has_value(),
          .keeps_record = config.record && config.record->keep_on_release};
}

void Binding::select(sql::Trip& trip, std::span<const RowKey> keys, sql::Lock lock, OnItem on_item) const {
  table_.select(trip, keys, selected_, lock,
                [this, on_item = std::move(on_item)](std::size_t index, RowKey row_key, sql::Row row) {
                  on_item(index, std::move(row_key), read_item(row));
                });
}

Item Binding::read_item(sql::Row row) const {
  const sql::Row counts = row.from(4);
  Item item{.listed = row.truth(0), .included = table_.read_included(counts.from(columns_.size()))};
  if (opens_at_) item.opens_at = table_.codec().to_time(*opens_at_, row[1]);
  if (closes_at_) item.closes_at = table_.codec().to_time(*closes_at_, row[2]);
  if (row[3]) item.per_user = read_units(row[3])->whole;
  for (std::size_t i = 0; i < columns_.size(); ++i) item.counts.push_back(read_units(counts[i]));
  item.available = available_units(columns_, item.counts);
  return item;
}

void Binding::update(sql::Trip& trip, const std::map<RowKey, Item>& items, Time now) const {
  std::vector<sql::KeyedTable::Change> changes;
  for (const auto& [row_key, item] : items) {
    if (item.moved == Movement() && item.status == Item::Status::unchanged) continue;
    auto& numbers = changes.emplace_back(sql::KeyedTable::Change{.row_key = row_key}).numbers;
    for (const CountColumn& column : columns_) numbers.push_back(column.change(item.moved));
    if (config.status) numbers.push_back(static_cast<int>(item.status));
  }
  table_.update(trip, changes, assignments_ + table_.stamps(now));
}

}  // namespace hotrow::stock
