#include "stock/binding.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "sql/condition.hpp"
#include "stock/batch_state.hpp"
#include "stock/definition.hpp"
#include "stock/pool_store.hpp"

namespace hotrow::stock {

RowKey group_of(std::string_view value) {
  return '\x1e' + (value.size() < limits::key_bytes ? std::string(value) : digest_of(value));
}

std::optional<std::string> value_of_group(const RowKey& group) {
  return group.starts_with('\x1e') ? std::optional(group.substr(1)) : std::nullopt;
}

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
  selected_ +=
      ", " + (config.per_user_across.empty()
                  ? "NULL"
                  : codec.selected(described.column(section / "per_user_across", config.per_user_across)));
  bind_counts(section);
  if (config.status) bind_status(connection, section / "status");
  if (config.record) record_.emplace(connection, table_, section / "record", config, pools);
  selected_ += (record_ ? record_->selected() : "") + table_.included();
  if (config.any) any_.emplace(table_, section / "any", *config.any);
  bind_user_sql(connection, section);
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
  if (record_) std::ranges::transform(record_->row_columns(), std::back_inserter(read), &sql::Column::name);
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
    return reads_others || table.has_triggers || record_ || writes_ ? Dependence::any_row
                                                                    : Dependence::same_row;
  const bool is_plain = read.empty() && config.where.empty() && !table.has_triggers && !record_ &&
                        (!writes_ || available_ || !writes_->mentions(table.name));
  return is_plain ? Dependence::none : Dependence::unknown;
}

sql::Definition Binding::definition() const {
  sql::Definition definition = table_.definition();
  for (const CountColumn& count : columns_)
    definition[count.setting] = table_.table().find(count.column)->name;
  if (config.has_single_units()) {
    const StockConfig::Status& status = *config.status;
    definition["status of a unit"] = fmt::format(
        "{}: {}, {}, {}", table_.table().find(status.column)->name, sql::to_text(status.available),
        sql::to_text(status.held.value_or(status.sold_out)), sql::to_text(status.sold_out));
  }
  if (!config.per_user_across.empty())
    definition["per_user_across"] = table_.table().find(config.per_user_across)->name;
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
    for (const Move& move : whole_lines(hold, {}))
      batch.total_of(*hold.user, hold.items[move.place].counted_as());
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
    assignments_ += fmt::format(", {} = {} + {}", column.quoted, before, sql::KeyedTable::number(i));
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
  if (config.has_single_units()) {
    const auto held = config.status->held
                          ? table_.require_literal(connection, setting / "held", column, *config.status->held)
                          : sold_out;
    // The numbers are those of Item::Status. Without a value for `held`, no unit has that status.
    selected_ +=
        fmt::format(", CASE WHEN {0} = {1} THEN 1 WHEN {0} = {2} THEN 2 WHEN {0} = {3} THEN 3 ELSE 4 END",
                    column.quoted, available, sold_out, held);
    assignments_ +=
        fmt::format(", {0} = CASE {1} WHEN 1 THEN {2} WHEN 2 THEN {3} WHEN 3 THEN {4} ELSE {0} END",
                    column.quoted, sql::KeyedTable::number(columns_.size() + 1), available, sold_out, held);
    unit_is_available_ = fmt::format("{} = {}", column.quoted, available);
    return;
  }
  assignments_ += fmt::format(
      ", {0} = CASE WHEN {1} = {4} AND {0} = {3} THEN {2} WHEN {1} = {5} AND {0} = {2} THEN {3} ELSE {0} END",
      column.quoted, sql::KeyedTable::number(columns_.size() + 1), available, sold_out,
      static_cast<int>(Item::Status::available), static_cast<int>(Item::Status::sold_out));
}

void Binding::bind_user_sql(sql::Connection& connection, const Setting& section) {
  using Names = std::vector<std::string_view>;
  if (!config.available.empty())
    available_.emplace(connection, table_, section / "available", config.available, Names{":data"});
  if (!config.available_to_user.empty())
    available_to_user_.emplace(connection, table_, section / "available_to_user", config.available_to_user,
                               Names{":user", ":data"});
  if (!config.write.empty()) writes_.emplace(connection, table_, section / "write", config.write);
  if (!available_ || !available_->reads_data()) return;
  constexpr auto problem = "a row has no one number of units, since available reads :data";
  if (config.gate) (section / "gate").refuse(problem, "remove the gate");
  if (config.status) (section / "status").refuse(problem, "remove status");
}

LineRules Binding::line_rules() const {
  LineRules rules{&table_.shape(), config.per_user || available_to_user_, any_ ? &any_->columns() : nullptr};
  if (config.has_counts() || (writes_ && writes_->mentions("stocked") && !config.has_single_units()))
    return rules;
  rules.restock_refusal = config.has_single_units()
                              ? "each row of this pool is one unit, so add or change rows yourself"
                              : "this pool cannot store the units, since its `write` does not read `stocked`";
  return rules;
}

bool Binding::has_failed_before(const std::string& request) const {
  constexpr std::chrono::seconds memory(10);
  const Deadline now = Clock::now();
  const std::lock_guard lock(suspects_->mutex);
  std::erase_if(suspects_->since, [&](const auto& suspect) { return now - suspect.second > memory; });
  if (suspects_->since.erase(request) > 0) return true;
  suspects_->since[request] = now;
  return false;
}

PoolState Binding::empty_state() const {
  const bool compares_users = config.per_user && record_ && record_->users();
  return {.name = name,
          .room = config.room,
          .shape = &table_.shape(),
          .columns = columns_,
          .has_single_units = config.has_single_units(),
          .has_held_status =
              config.status && config.status->held && config.status->held != config.status->sold_out,
          .has_available = available_.has_value(),
          .available_reads_data = available_ && available_->reads_data(),
          .has_available_to_user = available_to_user_.has_value(),
          .available_to_user_reads_data = available_to_user_ && available_to_user_->reads_data(),
          .has_writes = writes_.has_value(),
          .limits_users = config.per_user.has_value(),
          .has_record = record_.has_value(),
          .keeps_record = config.record && config.record->keep_on_release,
          .compares_users = compares_users,
          .counts_records = compares_users && record_->has_key(),
          .records_quantity = record_ && record_->has(":quantity")};
}

}  // namespace hotrow::stock
