#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sql/source_table.hpp"
#include "stock/pool_state.hpp"
#include "stock/record.hpp"

namespace hotrow::stock {

// A pool's settings, validated against the user's live table: how its rows become Items, and Movements its
// columns.
class Binding {
 public:
  using OnItem = std::function<void(std::size_t index, RowKey row_key, Item item)>;

  // Which of a batch's changes can alter what an order reads of a row besides its counts, such as `where`.
  enum class Dependence {
    none,      // it reads nothing else, and nothing else writes
    unknown,   // none that the settings show, but a trigger, a view or a function may hide one
    same_row,  // changes to that row
    any_row,
  };

  // `pools` are all those of the config. Changes nothing. Throws BadSetting.
  Binding(sql::Connection& connection, const sql::Codec& codec, std::string pool, const StockConfig& settings,
          const std::map<std::string, StockConfig>& pools = {});

  const sql::SourceTable& table() const { return table_; }
  const std::optional<Record>& record() const { return record_; }
  Dependence dependence() const { return dependence_; }
  // Whether an order may have to wait for the batch's earlier writes, and read its rows again.
  bool reads_own_writes() const { return reads_own_writes_; }
  PoolState empty_state() const;

  // What it is stored as, and the rest of its sql::Declaration.
  const sql::Source& defined() const { return *defined_; }
  std::string affected_by_change(sql::Connection& connection, const sql::Definition& before) const;
  void adopt(sql::Connection& connection, const sql::Definition& before) const;
  // It must be made again when the catalog describes one of these otherwise.
  std::vector<const sql::Table*> tables() const;

  void select(sql::Pipeline& pipeline, std::span<const RowKey> keys, sql::Lock lock, OnItem on_item) const;
  // Writes what is `unwritten` of each item.
  void update(sql::Pipeline& pipeline, const std::map<RowKey, Item>& items, Time now) const;

  const std::string name;
  const std::string source;
  const StockConfig config;

 private:
  void bind_counts(const Setting& section);
  void bind_status(sql::Connection& connection, const Setting& setting);
  Dependence find_dependence() const;
  sql::Definition definition() const;
  void count_holds(sql::Connection& connection, std::span<const Entry> holds) const;
  void write_fraction(sql::Pipeline& pipeline, const RowKey& row_key, const Item& item) const;
  Item read_item(sql::Row row) const;

  sql::SourceTable table_;
  std::vector<CountColumn> columns_;
  std::optional<sql::Column> opens_at_;
  std::optional<sql::Column> closes_at_;
  std::string selected_;
  std::string assignments_;
  std::optional<Record> record_;
  Dependence dependence_ = Dependence::none;
  bool reads_own_writes_ = false;
  std::optional<sql::Source> defined_;
};

}  // namespace hotrow::stock
