#pragma once

#include <memory>
#include <vector>

#include "feature/feature.hpp"
#include "job/binding.hpp"
#include "job/scheduler.hpp"

namespace hotrow::job {

// The jobs of a config.
class Feature final : public hotrow::Feature {
 public:
  using hotrow::Feature::Feature;

  // Both are for any thread, after start().
  const Scheduler::Runners& runners() const;
  Call<std::vector<JobStatus>> statuses() const;

  sql::Schema schema() const override;
  std::vector<sql::Declaration> bind(const BindContext& tables) override;
  void start(const Context& context, sql::Connection* connection) override;
  void check(Findings& findings) const override;
  void stats(const Context& context, StatsRequest& request) override;
  Call<void> catch_up(Time now, Deadline deadline) override;
  void close() override;

 private:
  std::vector<Binding> bindings_;         // from bind() until start()
  std::unique_ptr<Scheduler> scheduler_;  // null without jobs
};

}  // namespace hotrow::job
