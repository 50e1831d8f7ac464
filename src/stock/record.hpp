#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sql/source_table.hpp"
#include "sql/text_equality.hpp"
#include "stock/pool_state.hpp"

namespace hotrow::stock {

// The `record` setting: a row in another table of the user's for each confirmed line.
class Record {
 public:
  using Change = PoolState::RecordChange;

  // A user and a key of the pool, and where to add the units that the table has for them.
  struct UserUnits {
    std::string user;
    RowKey key;
    std::int64_t* units = nullptr;
    std::optional<std::string> group;  // if set, all rows with this value of `per_user_across` count
  };

  // `pools` are all those of the config, some of which may share the table. Throws BadSetting.
  Record(sql::Connection& connection, const sql::SourceTable& pool, const Setting& setting,
         const StockConfig& config, const std::map<std::string, StockConfig>& pools);

  const sql::Table& table() const { return table_; }
  // How a release finds the rows. Empty if it keeps them.
  sql::Definition definition() const;

  bool has(std::string_view placeholder) const { return find(placeholder) != nullptr; }
  // Whether a row says which of the pool's rows it is for. With `per_user_across`, a composite key needs its
  // parts.
  bool has_key() const;
  // The pool's columns that ":row.COLUMN" names, and the expressions that select them, each after a comma.
  const std::vector<sql::Column>& row_columns() const { return row_columns_; }
  std::string selected() const;
  // The literals to store, from a row that starts with those expressions.
  std::vector<std::string> read_row(sql::Row row) const;
  // How the column that gets ":user" compares, if there is one.
  const std::optional<sql::TextEquality>& users() const { return users_; }
  // Whether write() gives each new line its `record_key`, which it does when its pipeline runs.
  bool reads_keys() const { return primary_key_.has_value(); }

  // Deletes or updates at most one row for each line that has had one, and then inserts the new rows.
  void write(sql::Pipeline& pipeline, std::span<const Change> changes, Time now) const;
  // Counts rows by their ":quantity", whoever wrote them. It needs has_key() and users().
  void select_units(sql::Pipeline& pipeline, std::vector<UserUnits> counts) const;

 private:
  const sql::Template::Entry* find(std::string_view placeholder) const;
  bool is_part_of_identity(const sql::Column& column) const;
  void bind_primary_key(const sql::Connection& connection);
  sql::Template::Fill fill(const RowKey& key, std::optional<std::string> user) const;
  sql::Template::Fill fill(const Change& change, std::int64_t quantity) const;

  void insert(sql::Pipeline& pipeline, std::span<const Change> changes, Time now) const;
  void insert_some(sql::Pipeline& pipeline, std::string statement, std::vector<Entry::Item*> lines) const;
  std::string literal_of(const sql::Template::Entry& value, const Change& change,
                         std::size_t& row_values) const;
  std::string data_literal(const sql::Template::Entry& value, const std::optional<std::string>& data) const;
  std::string in_group() const;
  std::string set_quantity(const Change& change) const;
  std::string find_row(const Change& change) const;
  std::string match(const sql::Template::Fill& values) const;
  std::string find_likeliest(std::string condition, Time inserted_at) const;

  sql::Dialect dialect_;
  sql::Codec codec_;
  KeyShape shape_;
  std::vector<std::string> key_placeholders_;  // ":key.<column>" for each part
  sql::Table table_;
  sql::Template values_;
  std::vector<sql::Column> row_columns_;
  std::string pool_table_;  // quoted
  std::vector<sql::Column> pool_key_;
  std::optional<sql::Column> across_;
  bool is_kept_ = false;
  bool names_key_parts_ = false;
  bool has_returning_ = false;
  std::optional<sql::KeyColumns> primary_key_;  // if rows are deleted, and the database tells it on insert
  std::optional<sql::TextEquality> users_;
  std::string has_constants_ = "1 = 1";  // a condition
  std::string is_this_pools_;            // those of them that tell its rows from others', each after an AND
};

}  // namespace hotrow::stock
