#pragma once

#include <memory>
#include <string>
#include <vector>

#include "feature/source_feature.hpp"
#include "stock/service.hpp"

namespace hotrow::stock {

// The pools of a config.
class Feature final : public SourceServices<StockConfig, Binding, Service> {
 public:
  explicit Feature(const Config& config) : SourceServices(config, config.stock, "stock", "pool") {}

  sql::Schema schema() const override;
  std::vector<sql::Writes> writes(const std::string& name) const override;
  void require_retirable(sql::Connection& connection, const Setting& setting,
                         const std::string& name) const override;
  void stats(const Context& context, StatsRequest& request) override;

 private:
  Binding make_binding(const BindContext& tables, const std::string& name) const override;
  std::unique_ptr<Service> make_service(const Context& context, sql::Connection& connection,
                                        Binding binding) override;
  Current<Binding>& current_binding(Service& service) const override { return service.current_binding(); }
};

}  // namespace hotrow::stock
