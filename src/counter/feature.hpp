#pragma once

#include <memory>
#include <string>
#include <vector>

#include "counter/service.hpp"
#include "feature/source_feature.hpp"

namespace hotrow::counter {

// The counters of a config.
class Feature final : public SourceServices<CounterConfig, Binding, Service> {
 public:
  explicit Feature(const Config& config) : SourceServices(config, config.counters, "counters", "counter") {}

  sql::Schema schema() const override;
  Stores needs() const override { return {.database = true, .redis = true}; }
  std::vector<sql::Writes> writes(const std::string& name) const override;
  void require_storable(const Context& context, sql::Connection& connection) const override;
  // Finishes the part of the migration that is in Redis.
  void after_start(const Context& context) override;
  void stats(const Context& context, StatsRequest& request) override;

 private:
  Binding make_binding(const BindContext& tables, const std::string& name) const override;
  std::unique_ptr<Service> make_service(const Context& context, sql::Connection& connection,
                                        Binding binding) override;
  Current<Binding>& current_binding(Service& service) const override { return service.binding; }
};

}  // namespace hotrow::counter
