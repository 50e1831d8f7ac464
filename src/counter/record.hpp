#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "counter/like_rules.hpp"
#include "hotrow/config.hpp"
#include "sql/keyed_table.hpp"
#include "sql/text_equality.hpp"
#include "sql/values.hpp"

namespace hotrow::counter {

// A table of the user's whose rows are a counter's marks. A row is a mark if it has the key, the user and
// every constant of `values`, whoever wrote it. Methods that take a Connection block, and throw sql::Failure.
class Record {
 public:
  // What the table has for one user and one key.
  struct Found {
    std::int64_t marks = 0;   // more than one only where no unique index prevents that
    bool is_blocked = false;  // a mark could not be inserted, and explain_block() says why
  };
  using FoundByMark = std::map<Mark, Found>;

  // `counted` is the counter's own table. Changes nothing, and throws BadSetting.
  Record(sql::Connection& connection, const sql::Codec& codec, const sql::KeyedTable& counted,
         const Setting& setting, const CounterConfig::Record& config);

  // Whether the record table of this stored definition still exists, and has any row.
  static bool has_rows(sql::Connection& connection, const sql::Definition& definition);

  const sql::Table& table() const { return table_; }
  // Which rows are marks.
  sql::Definition definition() const;
  // How the column that gets ":user" compares.
  const sql::TextEquality& users() const { return users_; }

  // `found` gets an entry for each mark that is stored or blocked. It must not have one for any of `marks`
  // yet, and must outlive the pipeline.
  void select(sql::Pipeline& pipeline, std::span<const Mark> marks, FoundByMark& found) const;
  // The detail for the refusal of a mark that select() has found blocked.
  std::string explain_block(const Mark& mark) const;

  // These two are for a transaction that has begun. The application may write the table too, so they throw a
  // rejection unless they leave exactly the rows that select() has led the caller to expect.
  void erase(sql::Connection& connection, std::span<const Mark> marks, const FoundByMark& found) const;
  void insert(sql::Connection& connection, std::span<const Mark> marks, Time now) const;

 private:
  void require_user_and_key(const Setting& setting) const;
  void bind_constants();
  void require_readable(sql::Connection& connection, const Setting& setting) const;

  sql::Template::Fill fill(const Mark& mark) const;
  const sql::Column* find_misfit(const Mark& mark) const;
  std::vector<std::string> literals(const Mark& mark) const;
  std::string match(std::span<const std::string> given) const;
  std::string has_values(std::span<const sql::Template::Entry> constants) const;

  sql::Dialect dialect_;
  KeyShape shape_;
  std::vector<std::string> key_placeholders_;  // ":key.<column>" for each part
  sql::Table table_;
  sql::Template values_;
  sql::TextEquality users_;
  std::vector<sql::Template::Entry> matched_;    // those that get the user or the key
  std::vector<sql::Template::Entry> constants_;  // those that the database can compare
  std::string is_mark_;                          // the condition that a row has all of the constants
  std::string takes_place_;  // the condition that it has those of them that are in a unique index
};

}  // namespace hotrow::counter
