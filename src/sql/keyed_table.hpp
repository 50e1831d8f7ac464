#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/key.hpp"
#include "sql/definition.hpp"
#include "sql/key_columns.hpp"

namespace hotrow::sql {

// Reads, locks and updates many rows of a user's table by key, each in one statement. The database does the
// matching, so its own collation decides which keys name one row.
class KeyedTable {
 public:
  // `index` is the key's place among those asked for, and `row_key` the row's own key: its key as the row
  // spells it, together with its primary key where another row may have the same key. An own key finds its
  // row again.
  using OnMatch = std::function<void(std::size_t index, RowKey row_key, Row selected)>;

  struct Change {
    RowKey row_key;
    std::vector<std::int64_t> numbers;
    std::vector<std::optional<std::string>> texts;
  };

  // Refuses `section`'s "table" or "key", with the fix, unless the key is of a usable type, and is unique in
  // the table or comes with a `where`. In the second case a key finds only the rows that meet `where`, and
  // two that match are rejected.
  KeyedTable(Connection& connection, const Setting& section, const std::string& table,
             const std::vector<std::string>& key, const std::string& where = {});

  const Table& table() const { return table_; }
  const Dialect& dialect() const { return dialect_; }
  const std::vector<Column>& key_columns() const { return key_.columns(); }
  const KeyShape& shape() const { return key_.shape(); }
  // The entries "table" and "key"; "primary key" where own keys have it; and "schema" where our own tables
  // are elsewhere, and so do not say whose they are.
  Definition definition() const;

  // Selects `expressions`, such as "a, b + 1", for each key that has a row.
  void select(Pipeline& pipeline, std::span<const RowKey> keys, std::string_view expressions, Lock lock,
              OnMatch on_match) const;

  // The same for the rows that meet `where` and a condition. `rest` starts with that, and may go on with
  // ORDER BY and LIMIT. Every `index` is 0.
  void select_where(Pipeline& pipeline, std::string_view rest, std::string_view expressions, Lock lock,
                    OnMatch on_match) const;

  // A query that gives, for each own key that has a row, its place counted from `first`, and an expression in
  // which the row is `t`.
  std::string select_as_t(std::span<const RowKey> own_keys, std::size_t first,
                          std::string_view expression) const;
  // For select_where(): the condition that the row, as `t`, meets this condition.
  std::string holds_as_t(std::string_view condition) const;
  // A table of the first rows that meet `where`, to put after FROM.
  std::string some_rows(std::size_t count) const;
  // A literal for each column of the key of a row that was found.
  std::vector<std::string> key_literals(const RowKey& own_key) const;

  // Asks whether row-level security may hide rows from us. Then a row that is not found may still exist.
  void select_hides_rows(Pipeline& pipeline, bool& may_hide) const;

  // The lowest keys of the table.
  std::vector<RowKey> first_keys(Connection& connection, std::size_t limit) const;

  // A statement that waits for one row's lock.
  std::string wait_for(const RowKey& key) const;

  // Applies `assignments`, such as "a = a + " + number(0), to each row, which must be named only once, by its
  // own key. No assignment may read a column that another one writes: MySQL does not promise an order.
  void update(Pipeline& pipeline, std::span<const Change> changes, std::string_view assignments) const;
  // In assignments: a Change's own values.
  static std::string number(std::size_t index);
  // As number(), for a text that is assigned to `target`. PostgreSQL needs a cast to that column's type.
  std::string text(std::size_t index, const Column& target) const;

 private:
  struct Lookup {
    std::string joined_as;  // the table, with whatever makes the database use the index
    std::string hint;       // that alone
    std::string match;
  };

  std::string has_key() const;
  std::string with_own_key(std::string_view expressions) const;
  std::vector<std::string> row_literals(const RowKey& own_key) const;
  Lookup lookup_through(const UniqueKey* index, const KeyColumns& columns) const;
  const KeyColumns& row_columns() const { return primary_key_ ? *primary_key_ : key_; }
  std::string locking(Lock lock) const;
  OnRow row_reader(OnMatch on_match, bool by_key) const;

  Dialect dialect_;
  Table table_;
  std::string where_;
  KeyColumns key_;
  Lookup by_key_;
  std::optional<KeyColumns> primary_key_;  // only where the key is not unique in the whole table
  Lookup by_primary_key_;
};

}  // namespace hotrow::sql
