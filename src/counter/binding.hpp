#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "counter/record.hpp"
#include "counter/rules.hpp"
#include "hotrow/config.hpp"
#include "sql/keyed_table.hpp"
#include "sql/values.hpp"

namespace hotrow::redis {
class Client;
}

namespace hotrow::counter {

// Gives a connected client, or null if there can be none. It may throw BadSetting.
using FindRedis = std::function<redis::Client*()>;

inline constexpr const char* created_otherwise = "the database does not store a new row under that key";

// A counter's settings, validated against the user's table, and the statements on that table.
class Binding {
 public:
  // `index` is the key's place among those asked for.
  using OnRow = std::function<void(std::size_t index, Due::Row row)>;

  // Changes nothing, and throws BadSetting. With `redis`, affected_by_change() looks there too.
  Binding(sql::Connection& connection, sql::Codec codec, std::string name, const CounterConfig& config,
          FindRedis redis = {});

  const std::string& name() const { return name_; }
  const CounterConfig& config() const { return config_; }
  const KeyShape& shape() const { return table_.shape(); }
  // Whether two keys can name one row, or the database may be unable to hold a key. Only it can tell then.
  bool needs_key_lookup() const { return needs_key_lookup_; }
  // Whether to insert the key's row if it is missing.
  bool can_create(const RowKey& key) const;
  // Where the marks are, if they are in a table of the user's.
  const std::optional<Record>& record() const { return record_; }

  // What it is stored as, and the rest of its sql::Declaration.
  const sql::Source& defined() const { return *defined_; }
  // Describes the stored counts that would be misread, now that the definition is no longer `before`. It is
  // empty if there are none. It blocks.
  std::string affected_by_change(sql::Connection& connection, const sql::Definition& before) const;
  // Does nothing, since a counter has no stored state to rewrite for a new definition.
  void adopt(sql::Connection& connection, const sql::Definition& before) const;
  // It must be made again when the catalog describes one of these otherwise: the table with the count, and
  // then the record's if there is one.
  std::vector<const sql::Table*> tables() const;

  // Adds a read of the keys' counts. `on_row` is called for each key that has a row.
  void select(sql::Pipeline& pipeline, std::span<const RowKey> keys, sql::Lock lock, OnRow on_row) const;
  // Adds each amount to its row, which the transaction must have locked.
  void update(sql::Pipeline& pipeline, std::span<const Plan::Write> writes) const;
  // Whether row-level security may hide rows from us, so that one which is not found may exist.
  bool may_hide_rows(sql::Connection& connection) const;
  // A statement that waits for the row's lock.
  std::string wait_for(const RowKey& key) const { return table_.wait_for(key); }
  // Inserts rows, in a transaction that has begun, and returns their keys as they have them, by the keys
  // asked for. One is left out if the database has stored another key or no row: then roll back.
  std::map<RowKey, RowKey> create(sql::Connection& connection, std::span<const Plan::Write> rows,
                                  Time now) const;

 private:
  Setting setting() const { return Setting("counters") / name_; }
  void bind_create(const Values& values);
  bool fits(const RowKey& key) const;
  std::string assignments() const;
  void insert(sql::Pipeline& pipeline, std::span<const Plan::Write> writes, Time now) const;

  std::string name_;
  CounterConfig config_;
  sql::Codec codec_;
  sql::KeyedTable table_;
  sql::Column column_;
  FindRedis redis_;
  bool needs_key_lookup_;
  std::optional<sql::Template> create_;
  std::optional<Record> record_;
  std::optional<sql::Source> defined_;
};

}  // namespace hotrow::counter
