#pragma once

#include <optional>

#include "feature/source_feature.hpp"
#include "room/service.hpp"
#include "room/ticket.hpp"

namespace hotrow::room {

// The waiting rooms of a config. It starts without Redis too, so that pools can check tickets.
class Feature final : public hotrow::Feature {
 public:
  using hotrow::Feature::Feature;

  // Both stay the same after start(). The first is empty while Redis is missing, and the second if the config
  // has no room.
  const Services<Service>& services() const { return services_; }
  const std::optional<Signer>& signer() const { return signer_; }

  sql::Schema schema() const override;
  void start(const Context& context, sql::Connection* connection) override;
  void activity(const ActivityQuery& query, Activity& activity) override;
  void stats(const Context& context, StatsRequest& request) override;
  void close() override;

 private:
  std::optional<Signer> signer_;
  Services<Service> services_;
};

}  // namespace hotrow::room
