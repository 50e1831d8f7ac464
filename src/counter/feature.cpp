#include "counter/feature.hpp"

#include "counter/embedded.hpp"
#include "counter/format1/upgrade.hpp"
#include "counter/identity.hpp"
#include "counter/store.hpp"
#include "sql/database.hpp"

namespace hotrow::counter {
namespace {

Call<CounterBacklog> read_counter_backlog(const Context& context, const std::string& name) {
  return context.database->run(context.deadline(), [name](sql::Connection& connection) {
    return Result<CounterBacklog>(CounterStore(connection.dialect(), name).backlog(connection));
  });
}

void add_counter_backlog(StatsRequest& request, const std::string& name, const CounterBacklog& backlog) {
  Stats::CounterSummary& summary = request.stats.counters[name];
  summary.deferred = backlog.deferred;
  summary.dropped = backlog.dropped;
  request.add_metric("hotrow_flush_deferred_rows", "Rows that were locked, or rejected their count.", name,
                     backlog.deferred);
  request.add_metric("hotrow_flush_dropped_total",
                     "Counts that a floor, a missing row or an overflow has dropped.", name, backlog.dropped);
  request.add_metric("hotrow_search_backlog_rows", "Rows whose count the search index has yet to get.", name,
                     backlog.unindexed);
}

Call<std::int64_t> read_pending_keys(const Context& context, const Service& service) {
  return service.buffers.current()->length(context.deadline());
}

void add_pending_keys(StatsRequest& request, const std::string& name, std::int64_t keys) {
  request.stats.counters[name].pending = keys;
  request.add_metric("hotrow_flush_pending_keys", "Keys whose count waits in Redis for a flush.", name, keys);
}

}  // namespace

sql::Schema Feature::schema() const {
  return {.files = sql::migration_files(embedded::names, embedded::all),
          .name_columns = {{"counters", "counter", "counter"},
                           {"counters", "counter_epoch", "counter"},
                           {"counters", "counter_deferred", "counter"},
                           {"counters", "counter_mark", "counter"},
                           {"counters", "counter_add", "counter"}}};
}

std::vector<sql::Writes> Feature::writes(const std::string& name) const {
  const CounterConfig& settings = config().counters.at(name);
  sql::Writes counts{.table = settings.table, .updated = {settings.column}};
  if (settings.create) {
    counts.inserted = settings.key;
    counts.inserted.push_back(settings.column);
    for (const auto& [column, value] : *settings.create) counts.inserted.push_back(column);
  }
  if (!settings.record) return {counts};
  sql::Writes marks{.table = settings.record->table, .deletes = true};
  for (const auto& [column, value] : settings.record->values) marks.inserted.push_back(column);
  return {counts, marks};
}

void Feature::require_storable(const Context& context, sql::Connection& connection) const {
  format1::require_no_rename(context, connection, config());
}

void Feature::after_start(const Context& context) {
  for (const auto& [name, service] : services()) format1::upgrade(context, *service);
}

void Feature::stats(const Context& context, StatsRequest& request) {
  for (const auto& [name, service] : services()) {
    request.database_reads.push_back(
        StatsRequest::read(std::bind_front(read_counter_backlog, context, name),
                           std::bind_front(add_counter_backlog, std::ref(request), name), source_name(name)));
    request.redis_reads.push_back(
        StatsRequest::read(std::bind_front(read_pending_keys, context, std::cref(*service)),
                           std::bind_front(add_pending_keys, std::ref(request), name)));
  }
}

Binding Feature::make_binding(const BindContext& tables, const std::string& name) const {
  return {tables.connection, tables.codec, name, config().counters.at(name), tables.find_redis};
}

std::unique_ptr<Service> Feature::make_service(const Context& context, sql::Connection& connection,
                                               Binding binding) {
  Identity identity = establish_identity(context, connection, binding.name());
  return std::make_unique<Service>(context, std::move(binding), std::move(identity));
}

}  // namespace hotrow::counter
