#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "counter/rules.hpp"
#include "hotrow/config.hpp"
#include "sql/keyed_table.hpp"
#include "sql/values.hpp"

namespace hotrow::counter {

// A counter's settings held against the user's table, and the statements on that table.
class Binding {
 public:
  // `index` is the key's place among those asked for.
  using OnRow = std::function<void(std::size_t index, Due::Row row)>;

  // Changes nothing, and throws BadSetting.
  Binding(sql::Connection& connection, sql::Codec codec, std::string name, const CounterConfig& config);

  const std::string& name() const { return name_; }
  const CounterConfig& config() const { return config_; }
  const KeyShape& shape() const { return table_.shape(); }

  // What it is stored as, and the rest of its sql::Declaration.
  const sql::Source& defined() const { return *defined_; }
  std::string affected_by_change(sql::Connection& connection, const sql::Definition& before) const;
  void adopt(sql::Connection& connection, const sql::Definition& before) const;
  // It must be made again when the catalog describes one of these otherwise.
  std::vector<const sql::Table*> tables() const { return {&table_.table()}; }

  void select(sql::Trip& trip, std::span<const RowKey> keys, sql::Lock lock, OnRow on_row) const;
  void update(sql::Trip& trip, std::span<const Plan::Write> writes) const;
  void insert(sql::Trip& trip, std::span<const Plan::Write> writes, Time now) const;

 private:
  Setting setting() const { return Setting("counters") / name_; }
  void bind_create(const Values& values);
  std::string assignments() const;

  std::string name_;
  CounterConfig config_;
  sql::Codec codec_;
  sql::KeyedTable table_;
  sql::Column column_;
  std::optional<sql::Template> create_;
  std::optional<sql::Source> defined_;
};

}  // namespace hotrow::counter
