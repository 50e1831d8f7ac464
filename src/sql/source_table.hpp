#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/keyed_table.hpp"
#include "sql/values.hpp"

namespace hotrow::sql {

// A KeyedTable with the settings that pools and workflows share: where, touch, version and include.
class SourceTable : public KeyedTable {
 public:
  // Throws BadSetting.
  SourceTable(Connection& connection, const Codec& codec, const Setting& section, const SourceConfig& config);

  const Codec& codec() const { return codec_; }

  // An expression that is 1 for the rows that meet `where`.
  const std::string& listed() const { return listed_; }

  // The `include` columns, each after a comma, and the JSON object of them; both empty without any.
  const std::string& included() const { return included_; }
  std::string read_included(Row row) const;

  // The assignments that every change makes, each after a comma. `changes` is how many the row has had, in
  // SQL.
  std::string stamps(Time now, std::string_view changes = "1") const;
  // Whether our UPDATE of a row may change this column of it, leaving triggers aside.
  bool follows_changes(const Column& column) const;

  // The literal for `value`. Refuses `setting` unless the database can compare it with `column`.
  std::string require_literal(Connection& connection, const Setting& setting, const Column& column,
                              const Value& value) const;

  // Refuses `setting` if the key, or another setting of the section, has the column already, or nobody can
  // write it.
  void require_unclaimed(const Setting& setting, const Column& column) const;
  // The same, and from now on `setting` has it.
  void claim(const Setting& setting, const Column& column);

 private:
  Codec codec_;
  std::string listed_;
  std::vector<Column> include_;
  std::string included_;
  std::optional<Column> touch_;
  std::optional<Column> version_;
  std::map<std::string, std::string> claims_;  // column to setting
};

}  // namespace hotrow::sql
