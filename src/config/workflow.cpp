#include <set>

#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {

namespace {

void validate_states(const Setting& setting, const Values& states) {
  std::set<Value> stored;
  for (const auto& [name, value] : states) {
    if (name.empty()) setting.refuse("a state has an empty name", "name it");
    if (!stored.insert(value).second) {
      (setting / name).refuse("another state has the same stored value", "give each state its own");
    }
  }
}

void validate_action(const Setting& setting, const WorkflowConfig::Action& action, const Values& states) {
  require_set(setting / "from", action.from.empty() ? "" : action.from.front(), "the states it may leave");
  require_distinct(setting / "from", action.from);
  require_set(setting / "to", action.to, "the state it leads to");
  if (action.on_expiry &&
      (!action.stock || action.stock->action != WorkflowConfig::StockStep::Action::release)) {
    (setting / "on_expiry")
        .refuse("the action does not say which pool's holds it follows",
                R"(give it stock = { pool = "NAME", action = "release" })");
  }
  if (states.empty()) return;
  for (const std::string& state : action.from) require_known(setting / "from", state, states, "state");
  require_known(setting / "to", action.to, states, "state");
}

}  // namespace

void read(Section& section, WorkflowConfig::StockStep& step) {
  using enum WorkflowConfig::StockStep::Action;
  if (const auto entry = section.require("pool")) step.pool = entry->text();
  if (const auto entry = section.require("action")) {
    step.action = entry->one_of({"confirm", "release"}) == "confirm" ? confirm : release;
  }
}

void read(Section& section, WorkflowConfig::Action& action) {
  section.field("from", action.from);
  section.field("to", action.to);
  section.field("where", action.where);
  section.field("set", action.set);
  section.field("stock", action.stock);
  section.field("on_expiry", action.on_expiry);
}

void read(Section& section, WorkflowConfig& workflow) {
  read_source(section, workflow);
  section.field("column", workflow.column);
  section.field("states", workflow.states);
  section.field("actions", workflow.actions);
}

void validate(const Config& config, const Setting& setting, const WorkflowConfig& workflow) {
  validate_source(config, setting, workflow);
  validate_publish(config, setting / "publish", workflow.publish, {"workflow.applied"});
  require_set(setting / "column", workflow.column, "the column that holds the state");
  validate_states(setting / "states", workflow.states);
  if (workflow.actions.empty()) {
    setting.refuse("it has no actions", "add [" + setting.name() + ".actions.NAME] with from and to");
  }
  for (const auto& [name, action] : workflow.actions) {
    const Setting place = setting / "actions" / name;
    require_name(place, name);
    validate_action(place, action, workflow.states);
    if (action.stock) require_known(place / "stock" / "pool", action.stock->pool, config.stock, "pool");
  }
}

}  // namespace hotrow::config
