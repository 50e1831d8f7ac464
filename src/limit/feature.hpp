#pragma once

#include <string_view>

#include "feature/source_feature.hpp"
#include "limit/service.hpp"

namespace hotrow::limit {

// The rate limits, one for each section [limits.NAME].
class Feature final : public hotrow::Feature {
 public:
  using hotrow::Feature::Feature;

  static constexpr std::string_view noun = "limit";

  const Services<Service>& services() const { return services_; }

  Stores needs() const override { return {.redis = true}; }
  void start(const Context& context, sql::Connection* connection) override;
  void activity(const ActivityQuery& query, Activity& activity) override;
  void stats(const Context& context, StatsRequest& request) override;
  void close() override;

 private:
  Services<Service> services_;
};

}  // namespace hotrow::limit
