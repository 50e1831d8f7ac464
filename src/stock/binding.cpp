#include "stock/binding.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/units.hpp"
#include "sql/condition.hpp"
#include "stock/batch_state.hpp"
#include "stock/definition.hpp"
#include "stock/pool_store.hpp"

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
                 const StockConfig& settings, const std::map<std::string, StockConfig>& pools)
    : name(std::move(pool)),
      source("stock/" + name),
      config(settings),
      table_(connection, codec, Setting("stock") / name, settings),
      columns_(count_columns(settings)) {
  const Setting section = Setting("stock") / name;
  const sql::Table& described = table_.table();
  const auto bound = [&](std::optional<sql::Column>& column, const char* setting, const std::string& named) {
    return named.empty()
               ? "NULL"
               : codec.selected(column.emplace(codec.time_column(described, section / setting, named)));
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
  if (config.record) record_.emplace(connection, table_, section / "record", *config.record, pools);
  dependence_ = find_dependence();
  reads_own_writes_ = dependence_ >= Dependence::same_row || empty_state().counts_records;
  defined_.emplace("stock", name, definition());
}

Binding::Dependence Binding::find_dependence() const {
  const sql::Table& table = table_.table();
  std::vector<std::string> read = config.include;
  for (const auto& column : {opens_at_, closes_at_}) {
    if (column) read.push_back(column->name);
  }
  if (config.per_user && std::holds_alternative<std::string>(*config.per_user))
    read.push_back(std::get<std::string>(*config.per_user));
  const auto sees_changes = [&](const sql::Column& column) {
    const auto is_it = [&](const std::string& setting) { return table.find(setting) == &column; };
    return table_.follows_changes(column) &&
           (sql::mentions(config.where, column.name) || std::ranges::any_of(read, is_it));
  };
  const bool reads_others = sql::may_read_other_rows(config.where);
  if (reads_others && (sql::mentions(config.where, table.name) ||
                       (record_ && sql::mentions(config.where, record_->table().name)))) {
    return Dependence::any_row;
  }
  if (std::ranges::any_of(table.columns, sees_changes))
    return reads_others || table.has_triggers || record_ ? Dependence::any_row : Dependence::same_row;
  const bool is_plain = read.empty() && config.where.empty() && !table.has_triggers && !record_;
  return is_plain ? Dependence::none : Dependence::unknown;
}

sql::Definition Binding::definition() const {
  sql::Definition definition = table_.definition();
  for (const CountColumn& count : columns_)
    definition[count.setting] = table_.table().find(count.column)->name;
  if (record_) definition.merge(record_->definition());
  if (empty_state().compares_users) definition["equality of users"] = record_->users()->rule();
  return definition;
}

std::string Binding::affected_by_change(sql::Connection& connection, const sql::Definition& before) const {
  const Affected affected = affected_between(before, defined_->definition);
  const PoolStore store(connection.dialect(), name);
  if (affected.holds && store.has_open_holds(connection)) return "open holds";
  if (affected.sales && store.has_sales(connection))
    return "confirmed reservations, which can still be released,";
  if (affected.allowances && store.has_allowances(connection)) return "counts for per_user";
  return {};
}

// Totals are kept by the rule under which users are equal, so under a new rule they start from the open
// holds.
void Binding::adopt(sql::Connection& connection, const sql::Definition& before) const {
  if (!empty_state().compares_users || sql::entry_of(before, "equality of users") == record_->users()->rule())
    return;
  const PoolStore store(connection.dialect(), name);
  store.clear_totals(connection);
  std::size_t counted = 0;
  store.for_open_holds(connection, [&](std::span<const Entry> holds) {
    count_holds(connection, holds);
    constexpr std::size_t log_every = 100'000;
    counted += holds.size();
    if (counted % log_every < holds.size())
      log::info("{}: has counted {} open holds for their users", source, counted);
  });
}

void Binding::count_holds(sql::Connection& connection, std::span<const Entry> holds) const {
  const PoolStore store(connection.dialect(), name);
  PoolState batch = empty_state();
  std::vector<Entry> owned;
  std::ranges::copy_if(holds, std::back_inserter(owned),
                       [](const Entry& hold) { return hold.user.has_value(); });
  std::vector<std::string> users;
  users.reserve(owned.size());
  for (const Entry& hold : owned) users.push_back(*hold.user);
  sql::Pipeline pipeline;
  record_->users()->select_keys(pipeline, users, batch.user_keys);
  connection.run(std::exchange(pipeline, {}));
  for (const Entry& hold : owned) {
    for (const Move& move : whole_lines(hold, {})) batch.total_of(*hold.user, hold.items[move.place].row_key);
  }
  store.select_allowances(pipeline, batch);
  connection.run(std::exchange(pipeline, {}));
  for (Entry& hold : owned) {
    hold.parts.front().counted = false;  // its allowance has it already
    for (const Move& move : whole_lines(hold, {.held = 1})) batch.count_for_user(hold, move);
  }
  store.save_allowances(pipeline, batch);
  connection.run(std::move(pipeline));
}

std::vector<const sql::Table*> Binding::tables() const {
  if (record_) return {&table_.table(), &record_->table()};
  return {&table_.table()};
}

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
      column.quoted, sql::KeyedTable::number(columns_.size() + 1), available, sold_out,
      static_cast<int>(Item::Status::available), static_cast<int>(Item::Status::sold_out));
}

PoolState Binding::empty_state() const {
  const bool compares_users = config.per_user && record_ && record_->users();
  return {.name = name,
          .columns = columns_,
          .limits_users = config.per_user.has_value(),
          .has_record = record_.has_value(),
          .keeps_record = config.record && config.record->keep_on_release,
          .compares_users = compares_users,
          .counts_records = compares_users && record_->has_key(),
          .records_quantity = record_ && record_->has(":quantity")};
}

void Binding::select(sql::Pipeline& pipeline, std::span<const RowKey> keys, sql::Lock lock,
                     OnItem on_item) const {
  table_.select(pipeline, keys, selected_, lock,
                [this, on_item = std::move(on_item)](std::size_t index, RowKey row_key, sql::Row row) {
                  on_item(index, std::move(row_key), read_item(row));
                });
}

Item Binding::read_item(sql::Row row) const {
  const sql::Row counts = row.from(4);
  Item item{.listed = row.truth(0), .included = table_.read_included(counts.from(columns_.size()))};
  if (opens_at_) item.opens_at = table_.codec().to_time(*opens_at_, row[1]);
  if (closes_at_) item.closes_at = table_.codec().to_end_time(*closes_at_, row[2]);
  if (row[3]) item.per_user = read_units(row[3])->whole;
  for (std::size_t i = 0; i < columns_.size(); ++i) item.counts.push_back(read_units(counts[i]));
  item.available = available_units(columns_, item.counts);
  return item;
}

// Only a stocktake has changed the row. Its count is written as it is, which is exact in a float too.
void Binding::write_fraction(sql::Pipeline& pipeline, const RowKey& row_key, const Item& item) const {
  const auto stocked = std::ranges::find(columns_, 1, &CountColumn::worth);
  const Units count = item.counts.at(stocked - columns_.begin()).value();
  const sql::KeyedTable::Change row{row_key};
  table_.update(pipeline, {&row, 1}, table_.table().find(stocked->column)->quoted + " = " + to_string(count));
}

void Binding::update(sql::Pipeline& pipeline, const std::map<RowKey, Item>& items, Time now) const {
  std::vector<std::vector<sql::KeyedTable::Change>> statements;
  for (const auto& [row_key, item] : items) {
    if (item.unwritten.changes == 0 && item.unwritten.status == Item::Status::unchanged) continue;
    std::vector<Item::Unwritten::Amounts> steps = item.unwritten.steps();
    if (item.unwritten.has_fraction) {
      write_fraction(pipeline, row_key, item);
      steps = {Item::Unwritten::Amounts(columns_.size())};
    }
    statements.resize(std::max(statements.size(), steps.size()));
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const bool is_last = i + 1 == steps.size();
      steps[i].resize(columns_.size());
      steps[i].push_back(is_last ? item.unwritten.changes : 0);
      steps[i].push_back(static_cast<int>(is_last ? item.unwritten.status : Item::Status::unchanged));
      statements[i].push_back({row_key, std::move(steps[i])});
    }
  }
  const std::string stamps = table_.stamps(now, sql::KeyedTable::number(columns_.size()));
  for (const auto& changes : statements) table_.update(pipeline, changes, assignments_ + stamps);
}

}  // namespace hotrow::stock
