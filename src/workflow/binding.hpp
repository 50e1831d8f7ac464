#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "sql/source_table.hpp"
#include "workflow/rules.hpp"

namespace hotrow::workflow {

// A workflow's settings, validated against the user's live table: how its rows become Subjects, and Steps
// updates.
class Binding {
 public:
  using OnSubject = std::function<void(std::size_t index, RowKey row_key, Subject subject)>;

  // Changes nothing. Throws BadSetting.
  Binding(sql::Connection& connection, const sql::Codec& codec, std::string workflow,
          const WorkflowConfig& settings);

  const sql::SourceTable& table() const { return table_; }

  // What it is stored as, and the rest of its sql::Declaration.
  const sql::Source& defined() const { return *defined_; }
  std::string affected_by_change(sql::Connection& connection, const sql::Definition& before) const;
  void adopt(sql::Connection& connection, const sql::Definition& before) const;
  // It must be made again when the catalog describes one of these otherwise.
  std::vector<const sql::Table*> tables() const { return {&table_.table()}; }

  // Whether what a change does to other rows may decide if this action applies, through a condition or a
  // trigger.
  bool reads_other_rows(const std::string& action) const { return reads_other_rows_.contains(action); }

  void select(sql::Pipeline& pipeline, std::span<const RowKey> keys, sql::Lock lock,
              OnSubject on_subject) const;
  // One statement for each action. No row may have two steps.
  void update(sql::Pipeline& pipeline, std::span<const Step> steps, Time now) const;

  const std::string name;
  const std::string source;
  const WorkflowConfig config;

 private:
  void bind_states(sql::Connection& connection, const Setting& section);
  void bind_action(sql::Connection& connection, const Setting& setting, const std::string& action);
  std::string assignments(const std::string& action, Time now) const;
  Subject read_subject(sql::Row row) const;

  sql::SourceTable table_;
  sql::Column column_;
  std::map<std::string, std::string> literals_;  // by state
  std::map<std::string, sql::Template> sets_;    // by action
  std::set<std::string> reads_other_rows_;       // actions
  std::string selected_;
  std::optional<sql::Source> defined_;
};

}  // namespace hotrow::workflow
