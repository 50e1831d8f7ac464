// This has a folder of its own because it is built with and without librdkafka: the tables are the same.
#pragma once

#include <thread>
#include <vector>

#include "feature/feature.hpp"
#include "stock/feature.hpp"
#include "workflow/feature.hpp"

namespace hotrow::kafka {

// The intake of each pool that has one, and a relay for each topic that a source publishes to.
class Feature final : public hotrow::Feature {
 public:
  // `pools` and `workflows` must close after it.
  Feature(const Config& config, const stock::Feature& pools, const workflow::Feature& workflows)
      : hotrow::Feature(config), pools_(pools), workflows_(workflows) {}

  sql::Schema schema() const override;
  void validate() const override;
  void after_start(const Context& context) override;
  void check(Findings& findings) const override;
  void activity(const ActivityQuery& query, Activity& activity) override;
  void stats(const Context& context, StatsRequest& request) override;
  void close() override;

 private:
  const stock::Feature& pools_;
  const workflow::Feature& workflows_;
  std::vector<std::jthread> threads_;
};

}  // namespace hotrow::kafka
