// How a Binding reads and writes its rows.
#include <algorithm>

#include <fmt/core.h>

#include "base/units.hpp"
#include "stock/binding.hpp"

namespace hotrow::stock {

void Binding::select(sql::Pipeline& pipeline, std::span<const RowKey> keys, sql::Lock lock,
                     OnItem on_item) const {
  table_.select(pipeline, keys, selected_, lock,
                [this, on_item = std::move(on_item)](std::size_t index, RowKey row_key, sql::Row row) {
                  on_item(index, std::move(row_key), read_item(row));
                });
}

void Binding::select_any(sql::Pipeline& pipeline, const PoolState::Search& search,
                         std::optional<Time> on_sale_at, std::size_t limit, sql::Lock lock,
                         OnItem on_item) const {
  const std::string rest =
      fmt::format("{} AND {}{} ORDER BY {} LIMIT {}", any_->condition({search.values}),
                  has_units(search.data), on_sale_at ? is_on_sale(*on_sale_at) : "", any_->order(), limit);
  table_.select_where(pipeline, rest, selected_, lock,
                      [this, on_item = std::move(on_item)](std::size_t index, RowKey row_key, sql::Row row) {
                        on_item(index, std::move(row_key), read_item(row));
                      });
}

// The condition that a row has a whole unit available.
std::string Binding::has_units(const std::optional<std::string>& data) const {
  std::string is_free = unit_is_available_.empty() ? "1 = 1" : unit_is_available_;
  if (available_)
    return is_free + " AND " +
           table_.holds_as_t(fmt::format("COALESCE({}, 1) >= 1", available_->text({}, data)));
  if (config.has_single_units()) return is_free;
  std::string there;
  std::string taken = "0";
  for (const CountColumn& count : columns_) {
    const std::string& column = table_.table().find(count.column)->quoted;
    if (count.worth > 0)
      there =
          count.null_is_unlimited ? fmt::format("{0} IS NULL OR {0}", column) : "COALESCE(" + column + ", 0)";
    if (count.worth < 0) taken = "COALESCE(" + column + ", 0)";
  }
  return fmt::format("({} >= {} + 1)", there, taken);
}

// Conditions, each after an AND. They only choose rows, and the rules then judge the window.
std::string Binding::is_on_sale(Time now) const {
  const auto unless_none = [&](const sql::Column& column, std::string_view comparison) {
    const sql::Engine engine = table_.dialect().engine();
    const char* is_empty = engine == sql::Engine::mysql    ? "{0} + 0 = 0"
                           : engine == sql::Engine::sqlite ? "{0} = ''"
                                                           : "FALSE";
    return fmt::format(" AND ({0} IS NULL OR {1} OR {0} {2} {3})", column.quoted,
                       fmt::format(fmt::runtime(is_empty), column.quoted), comparison,
                       table_.codec().literal(column, now));
  };
  return (opens_at_ ? unless_none(*opens_at_, "<=") : "") +
         (closes_at_ ? unless_none(*closes_at_, closes_at_->is_date() ? ">=" : ">") : "");
}

std::vector<std::optional<std::pair<RowKey, Item>>> Binding::read(
    sql::Connection& connection, std::span<const RowKey> keys, const std::optional<std::string>& data) const {
  std::vector<std::optional<std::pair<RowKey, Item>>> rows(keys.size());
  sql::Pipeline pipeline;
  select(pipeline, keys, sql::Lock::none, [&](std::size_t index, RowKey row_key, Item item) {
    rows[index].emplace(std::move(row_key), std::move(item));
  });
  connection.run(std::exchange(pipeline, {}));
  if (!available_) return rows;
  PoolState pool = empty_state();
  std::vector<Probe> probes;
  for (const auto& row : rows) {
    if (row && row->second.listed) probes.push_back(pool.probe(row->first, data));
  }
  ProbeValues found;
  available_->select(pipeline, table_, std::move(probes), found);
  connection.run(std::move(pipeline));
  for (const auto& [probe, value] : found) pool.estimates[probe].value = value;
  for (auto& row : rows) {
    if (row && !found.contains(pool.probe(row->first, data))) row.reset();
    if (!row) continue;
    pool.items.add(row->first, row->first, row->second);
    row->second.available = pool.available(row->first, data);
  }
  return rows;
}

Item Binding::read_item(sql::Row row) const {
  Item item{.listed = row.truth(0)};
  if (opens_at_) item.opens_at = table_.codec().to_time(*opens_at_, row[1]);
  if (closes_at_) item.closes_at = table_.codec().to_end_time(*closes_at_, row[2]);
  if (row[3]) item.per_user = read_units(row[3])->whole;
  if (row[4]) item.group = group_of(*row[4]);
  std::size_t next = 5;
  while (item.counts.size() < columns_.size()) item.counts.push_back(read_units(row[next++]));
  item.available = available_units(columns_, item.counts);
  if (config.has_single_units()) {
    item.status = static_cast<Item::Status>(row.integer(next++));
    item.available = item.status == Item::Status::available ? 1 : 0;
  }
  if (record_) item.record_values = record_->read_row(row.from(next));
  item.included = table_.read_included(row.from(next + item.record_values.size()));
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
    if (item.unwritten.has_fraction && config.has_counts()) {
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
  const std::string assignments = assignments_ + stamps;
  if (assignments.empty()) return;
  for (const auto& changes : statements) table_.update(pipeline, changes, assignments.substr(2));
}

}  // namespace hotrow::stock
