#pragma once

#include <memory>
#include <string>
#include <vector>

#include "feature/source_feature.hpp"
#include "stock/feature.hpp"
#include "workflow/service.hpp"

namespace hotrow::workflow {

// The workflows of a config.
class Feature final : public SourceServices<WorkflowConfig, Binding, Service> {
 public:
  // `pools` must start before it, and outlive it.
  Feature(const Config& config, stock::Feature& pools)
      : SourceServices(config, config.workflows, "workflows", "workflow"), pools_(pools.pools()) {}

  sql::Schema schema() const override;
  std::vector<sql::Writes> writes(const std::string& name) const override;
  // A workflow has no figures, but its table's lock is reported as a failed read.
  void stats(const Context& context, StatsRequest& request) override;

 private:
  Binding make_binding(const BindContext& tables, const std::string& name) const override;
  std::unique_ptr<Service> make_service(const Context& context, sql::Connection& connection,
                                        Binding binding) override;
  Current<Binding>& current_binding(Service& service) const override { return service.current_binding(); }

  stock::Pools& pools_;
};

}  // namespace hotrow::workflow
