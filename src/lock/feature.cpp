#include "lock/feature.hpp"

#include <tuple>

#include "lock/embedded.hpp"

namespace hotrow::lock {

sql::Schema Feature::schema() const {
  return {.files = sql::migration_files(embedded::names, embedded::all), .application_tables = {"fence"}};
}

void Feature::start(const Context& context, sql::Connection* /*connection*/) {
  if (context.redis) service_ = std::make_unique<Service>(context, config());
}

void Feature::activity(const ActivityQuery& query, Activity& activity) {
  if (service_) activity.sources["locks"].hot_keys = take_hot_keys(query, service_->hot_keys);
}

void Feature::stats(const Context& /*context*/, StatsRequest& request) {
  if (!service_) return;
  for (const std::string& name : request.keys_of("locks")) {
    request.redis_reads.push_back(StatsRequest::read(
        [this, name] { return service_->status(name); },
        [&request, name](const LockStatus& status) { request.stats.locks[name] = status; }));
  }
}

void Feature::close() {
  if (service_) std::ignore = service_->close().get();
}

}  // namespace hotrow::lock
