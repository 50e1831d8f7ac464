#include "workflow/feature.hpp"

#include "event/cursor.hpp"
#include "sql/database.hpp"
#include "sql/table_lock.hpp"
#include "workflow/embedded.hpp"

namespace hotrow::workflow {
namespace {

Call<void> probe_table(const Context& context, Service& service) {
  return context.database->run(context.deadline(), [&service](sql::Connection& connection) {
    sql::read_unless_locked(connection, service.current_binding()->table().table());
    return done;
  });
}

}  // namespace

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

void Feature::stats(const Context& context, StatsRequest& request) {
  for (const auto& [name, service] : services()) {
    request.database_reads.push_back(
        {.run = std::bind_front(probe_table, context, std::ref(*service)), .source = source_name(name)});
  }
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
