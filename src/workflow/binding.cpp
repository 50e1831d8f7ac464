#include "workflow/binding.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "sql/condition.hpp"
#include "workflow/store.hpp"

namespace hotrow::workflow {
namespace {

// Without `states`, those that the actions name, each stored as its name.
Values stored_states(const WorkflowConfig& config) {
  if (!config.states.empty()) return config.states;
  Values states;
  for (const auto& [name, action] : config.actions) {
    for (const std::string& state : action.from) states[state] = state;
    states[action.to] = action.to;
  }
  return states;
}

}  // namespace

Binding::Binding(sql::Connection& connection, const sql::Codec& codec, std::string workflow,
                 const WorkflowConfig& settings)
    : name(std::move(workflow)),
      source("workflows/" + name),
      config(settings),
      table_(connection, codec, Setting("workflows") / name, settings),
      column_(table_.table().column(Setting("workflows") / name / "column", settings.column)) {
  const Setting section = Setting("workflows") / name;
  table_.claim(section / "column", column_);
  bind_states(connection, section);
  for (const auto& [action, rule] : config.actions)
    bind_action(connection, section / "actions" / action, action);
  selected_ += table_.included();
  sql::Definition definition = table_.definition();
  definition["column"] = column_.name;
  defined_.emplace("workflows", name, std::move(definition));
}

std::string Binding::affected_by_change(sql::Connection& connection, const sql::Definition& before) const {
  const auto has_changed = [&](const std::string& entry) {
    return sql::entry_of(before, entry) != sql::entry_of(defined_->definition, entry);
  };
  const std::array entries{"table", "key", "primary key", "column"};
  const bool is_affected = std::ranges::any_of(entries, has_changed) &&
                           !TransitionStore(connection.dialect(), name).is_empty(connection);
  return is_affected ? "history and ids" : "";
}

// A workflow stores nothing that is derived from its definition.
void Binding::adopt(sql::Connection& /*connection*/, const sql::Definition& /*before*/) const {}

// The database names the state, so that its own rules of equality hold for padding, case and decimals.
void Binding::bind_states(sql::Connection& connection, const Setting& section) {
  const sql::Dialect& dialect = table_.dialect();
  std::string naming = "CASE";
  for (const auto& [state, value] : stored_states(config)) {
    const Setting setting = config.states.empty() ? section / "states" : section / "states" / state;
    const std::string& literal = literals_[state] =
        table_.require_literal(connection, setting, column_, value);
    naming += fmt::format(" WHEN {} = {} THEN {}", column_.quoted, literal, dialect.text(state));
  }
  selected_ = fmt::format("{}, {} END, {}", table_.listed(), naming, table_.codec().selected(column_));
}

void Binding::bind_action(sql::Connection& connection, const Setting& setting, const std::string& action) {
  const WorkflowConfig::Action& rule = config.actions.at(action);
  selected_ += ", " + sql::require_condition(connection, setting / "where", table_.table(), rule.where);
  const sql::Template set(table_.codec(), table_.table(), setting / "set", rule.set, {":actor"});
  for (const auto& [column, value, placeholder] : set.entries()) {
    table_.require_unclaimed(setting / "set", column);
    if (placeholder == ":actor" && column.type == sql::Column::Type::binary_uuid) {
      (setting / "set")
          .refuse(fmt::format("column \"{}\" is binary", column.name), "store the actor as text or a number");
    }
  }
  sets_.emplace(action, set);
  if (table_.table().has_triggers || sql::may_read_other_rows(rule.where) ||
      sql::may_read_other_rows(config.where))
    reads_other_rows_.insert(action);
}

void Binding::select(sql::Pipeline& pipeline, std::span<const RowKey> keys, sql::Lock lock,
                     OnSubject on_subject) const {
  table_.select(pipeline, keys, selected_, lock,
                [this, on_subject = std::move(on_subject)](std::size_t index, RowKey row_key, sql::Row row) {
                  Subject subject = read_subject(row);
                  subject.key = key_within(row_key);
                  on_subject(index, std::move(row_key), std::move(subject));
                });
}

Subject Binding::read_subject(sql::Row row) const {
  Subject subject{.state = std::optional<std::string>(row[1] ? row[1] : row[2]),
                  .state_is_named = row[1].has_value(),
                  .listed = row.truth(0)};
  std::size_t column = 3;
  for (const auto& [action, rule] : config.actions) {
    if (!row.truth(column++)) subject.failed_guards.insert(action);
  }
  subject.included = table_.read_included(row.from(column));
  return subject;
}

void Binding::update(sql::Pipeline& pipeline, std::span<const Step> steps, Time now) const {
  std::map<std::string, std::vector<sql::KeyedTable::Change>> by_action;
  for (const Step& step : steps) {
    by_action[step.applied.action].push_back({.row_key = step.row_key, .texts = {step.applied.actor}});
  }
  for (const auto& [action, changes] : by_action) table_.update(pipeline, changes, assignments(action, now));
}

std::string Binding::assignments(const std::string& action, Time now) const {
  std::string text = fmt::format("{} = {}", column_.quoted, literals_.at(config.actions.at(action).to));
  const sql::Template& set = sets_.at(action);
  for (const auto& entry : set.entries()) {
    text +=
        fmt::format(", {} = {}", entry.column.quoted,
                    entry.placeholder == ":actor" ? table_.text(0, entry.column) : set.literal(entry, now));
  }
  return text + table_.stamps(now);
}

}  // namespace hotrow::workflow
