#include "limit/feature.hpp"

#include <memory>
#include <tuple>

namespace hotrow::limit {

void Feature::start(const Context& context, sql::Connection* /*connection*/) {
  for (const auto& [name, settings] : config().limits)
    services_.emplace(name, std::make_unique<Service>(context, name, settings));
}

void Feature::activity(const ActivityQuery& query, Activity& activity) {
  for (const auto& [name, service] : services_) {
    Activity::Source& source = activity.sources["limits/" + name] = to_source(service->batching());
    source.hot_keys = take_hot_keys(query, service->hot_keys);
  }
}

void Feature::stats(const Context& /*context*/, StatsRequest& request) {
  for (const auto& [name, service] : services_) {
    request.add_metric("hotrow_limit_allowed_total", "Takes that this instance has let through.", name,
                       service->allowed());
    request.add_metric("hotrow_limit_refused_total", "Takes that this instance has found over the limit.",
                       name, service->refused());
  }
}

void Feature::close() {
  for (const auto& [name, service] : services_) std::ignore = service->close().get();
}

}  // namespace hotrow::limit
