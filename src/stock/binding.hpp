#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/loop.hpp"
#include "sql/source_table.hpp"
#include "stock/any_query.hpp"
#include "stock/expression.hpp"
#include "stock/pool_state.hpp"
#include "stock/record.hpp"
#include "stock/writes.hpp"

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
  const std::optional<Expression>& available() const { return available_; }
  const std::optional<Expression>& available_to_user() const { return available_to_user_; }
  const std::optional<Writes>& writes() const { return writes_; }
  bool has_window() const { return opens_at_ || closes_at_; }
  // What validation needs. It points into the binding.
  LineRules line_rules() const;
  // Whether this is the second time that `write` has failed to lower `available` for the order. The first
  // time may be another writer's doing. From any thread.
  bool has_failed_before(const std::string& request) const;
  Dependence dependence() const { return dependence_; }
  // Whether an order may have to wait for the batch's earlier writes, and read its rows again.
  bool reads_own_writes() const { return reads_own_writes_; }
  // With the pool's settings, and nothing loaded.
  PoolState empty_state() const;

  // What it is stored as, and the rest of its sql::Declaration.
  const sql::Source& defined() const { return *defined_; }
  std::string affected_by_change(sql::Connection& connection, const sql::Definition& before) const;
  void adopt(sql::Connection& connection, const sql::Definition& before) const;
  // It must be made again when the catalog describes one of these otherwise.
  std::vector<const sql::Table*> tables() const;

  // Adds a statement that calls `on_item` for each key that has a row. It evaluates no expression.
  void select(sql::Pipeline& pipeline, std::span<const RowKey> keys, sql::Lock lock, OnItem on_item) const;
  // Selects the first `limit` rows that match the search and have units. With a time, they must be on sale
  // then.
  void select_any(sql::Pipeline& pipeline, const PoolState::Search& search, std::optional<Time> on_sale_at,
                  std::size_t limit, sql::Lock lock, OnItem on_item) const;
  // Reads each key's row without a lock, with its own key, and with what is available by the pool's
  // reckoning.
  std::vector<std::optional<std::pair<RowKey, Item>>> read(sql::Connection& connection,
                                                           std::span<const RowKey> keys,
                                                           const std::optional<std::string>& data = {}) const;
  // Writes what is `unwritten` of each item.
  void update(sql::Pipeline& pipeline, const std::map<RowKey, Item>& items, Time now) const;

  const std::string name;
  const std::string source;
  const StockConfig config;

 private:
  struct Suspects {
    std::mutex mutex;
    std::map<std::string, Deadline> since;
  };

  void bind_counts(const Setting& section);
  void bind_status(sql::Connection& connection, const Setting& setting);
  void bind_user_sql(sql::Connection& connection, const Setting& section);
  std::string has_units(const std::optional<std::string>& data) const;
  std::string is_on_sale(Time now) const;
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
  std::string assignments_;        // each after a comma
  std::string unit_is_available_;  // a condition, in a pool of single units
  std::optional<Record> record_;
  std::optional<Expression> available_;
  std::optional<Expression> available_to_user_;
  std::optional<Writes> writes_;
  std::optional<AnyQuery> any_;
  std::unique_ptr<Suspects> suspects_ = std::make_unique<Suspects>();
  Dependence dependence_ = Dependence::none;
  bool reads_own_writes_ = false;
  std::optional<sql::Source> defined_;
};

// The name under which `per_user` counts the rows with this value of `per_user_across`, and the reverse. No
// key is such a name.
RowKey group_of(std::string_view value);
std::optional<std::string> value_of_group(const RowKey& group);

}  // namespace hotrow::stock
