#include "workflow/feature.hpp"

#include "event/cursor.hpp"
#include "workflow/embedded.hpp"

namespace hotrow::workflow {

sql::Schema Feature::schema() const {
  return {.files = sql::migration_files(embedded::names, embedded::all),
          .name_columns = {{"workflows", "transition", "workflow"}}};
}

std::vector<sql::Writes> Feature::writes(const std::string& name) const {
  const WorkflowConfig& settings = config().workflows.at(name);
  sql::Writes states{.table = settings.table, .updated = {settings.column, settings.touch, settings.version}};
  for (const auto& [action_name, action] : settings.actions) {
    for (const auto& [column, value] : action.set) states.updated.push_back(column);
  }
  return {states};
}

Binding Feature::make_binding(const BindContext& tables, const std::string& name) const {
  return {tables.connection, tables.codec, name, config().workflows.at(name)};
}

std::unique_ptr<Service> Feature::make_service(const Context& context, sql::Connection& connection,
                                               Binding binding) {
  event::register_cursors(connection, binding.source, binding.config);
  auto service = std::make_unique<Service>(context, std::move(binding), pools_);
  if (auto hook = expiry_hook(service->current_binding())) pools_.add(*std::move(hook));
  return service;
}

}  // namespace hotrow::workflow
