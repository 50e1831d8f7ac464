#include "stock/feature.hpp"

#include <tuple>

#include "event/cursor.hpp"
#include "stock/embedded.hpp"
#include "stock/pool_store.hpp"
#include "stock/stats.hpp"
#include "stock/store.hpp"

namespace hotrow::stock {

sql::Schema Feature::schema() const {
  return {.files = sql::migration_files(embedded::names, embedded::all),
          .name_columns = {{"stock", "reservation", "pool"},
                           {"stock", "allowance", "pool"},
                           {"stock", "user_total", "pool"},
                           {"stock", "listing", "pool"}},
          .application_tables = {"reservation"}};
}

std::vector<sql::Writes> Feature::writes(const std::string& name) const {
  const StockConfig& pool = config().stock.at(name);
  sql::Writes counts{.table = pool.table,
                     .updated = {pool.remaining, pool.on_hand, pool.held, pool.used, pool.capacity, pool.sold,
                                 pool.touch, pool.version}};
  if (pool.status) counts.updated.push_back(pool.status->column);
  if (!pool.record) return {counts};
  sql::Writes records{.table = pool.record->table, .deletes = !pool.record->keep_on_release};
  for (const auto& [column, value] : pool.record->values) {
    records.inserted.push_back(column);
    if (records.deletes && value == Value(std::string(":quantity"))) records.updated.push_back(column);
  }
  return {counts, records};
}

void Feature::require_retirable(sql::Connection& connection, const Setting& setting,
                                const std::string& name) const {
  if (!PoolStore(connection.dialect(), name).has_open_holds(connection)) return;
  setting.refuse("it has open holds, whose units would never come back",
                 "serve it until they have ended, or rename it");
}

void Feature::start(const Context& context, sql::Connection* connection) {
  if (config().stock.empty()) return;
  ReservationStore(connection->dialect()).prepare(*connection);
  SourceServices::start(context, connection);
  all_pools_ = std::make_unique<Endpoint>(context, pools_, "");
}

void Feature::after_start(const Context& /*context*/) {
  for (const auto& [name, service] : services()) service->start_expiry();
}

Call<void> Feature::catch_up(Time /*now*/, Deadline deadline) {
  for (const auto& entry : services()) (co_await entry.second->catch_up(deadline)).value();
  co_return done;
}

void Feature::close() {
  if (all_pools_) std::ignore = all_pools_->close().get();
  SourceServices::close();
}

// With one pool there is little reason to call without its name.
void Feature::activity(const ActivityQuery& query, Activity& activity) {
  SourceServices::activity(query, activity);
  if (services().size() > 1) activity.sources[kind] = to_source(all_pools_->batching());
}

void Feature::stats(const Context& context, StatsRequest& request) {
  for (const auto& [name, service] : services()) add_pool_reads(context, *service, request);
}

Binding Feature::make_binding(const BindContext& tables, const std::string& name) const {
  return {tables.connection, tables.codec, name, config().stock.at(name), config().stock};
}

std::unique_ptr<Service> Feature::make_service(const Context& context, sql::Connection& connection,
                                               Binding binding) {
  event::register_cursors(connection, binding.source, binding.config);
  auto service = std::make_unique<Service>(context, pools_, std::move(binding));
  pools_.add(service->binding().name, {&service->current_binding(), &service->hot_keys});
  return service;
}

}  // namespace hotrow::stock
