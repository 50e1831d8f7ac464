#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feature/source_feature.hpp"
#include "room/ticket.hpp"
#include "stock/service.hpp"

namespace hotrow::stock {

// The pools of a config.
class Feature final : public SourceServices<StockConfig, Binding, Service> {
 public:
  // `signer` must outlive it, and have its value by start() if a pool has a room.
  Feature(const Config& config, const std::optional<room::Signer>& signer)
      : SourceServices(config, config.stock, "stock", "pool"), pools_(signer) {}

  sql::Schema schema() const override;
  std::vector<sql::Writes> writes(const std::string& name) const override;
  void require_retirable(sql::Connection& connection, const Setting& setting,
                         const std::string& name) const override;
  void start(const Context& context, sql::Connection* connection) override;
  void after_start(const Context& context) override;
  void activity(const ActivityQuery& query, Activity& activity) override;
  void stats(const Context& context, StatsRequest& request) override;
  Call<void> catch_up(Time now, Deadline deadline) override;
  void close() override;

  // For a feature that starts after this one, and adds its hooks.
  Pools& pools() { return pools_; }
  // Takes the calls that name no pool. Null before start(), and if the config has no pool.
  Endpoint* all_pools() const { return all_pools_.get(); }

 private:
  Binding make_binding(const BindContext& tables, const std::string& name) const override;
  std::unique_ptr<Service> make_service(const Context& context, sql::Connection& connection,
                                        Binding binding) override;
  Current<Binding>& current_binding(Service& service) const override { return service.current_binding(); }

  Pools pools_;
  std::unique_ptr<Endpoint> all_pools_;
};

}  // namespace hotrow::stock
