#pragma once

#include <memory>

#include "feature/feature.hpp"
#include "lock/service.hpp"

namespace hotrow::lock {

// The locks, which every config with Redis has.
class Feature final : public hotrow::Feature {
 public:
  using hotrow::Feature::Feature;

  // Null without Redis.
  Service* service() const { return service_.get(); }

  sql::Schema schema() const override;
  Stores needs() const override { return {.redis = true}; }
  void start(const Context& context, sql::Connection* connection) override;
  void activity(const ActivityQuery& query, Activity& activity) override;
  void stats(const Context& context, StatsRequest& request) override;
  void close() override;

 private:
  std::unique_ptr<Service> service_;
};

}  // namespace hotrow::lock
