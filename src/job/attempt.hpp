#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "base/background.hpp"
#include "base/scope.hpp"
#include "job/handlers.hpp"
#include "job/store.hpp"

namespace hotrow::job {

// What the jobs of one instance share.
struct SchedulerContext {
  // Takes the outcome of a write that claims, renews or ends a run.
  void report(const Plan& plan, const Result<Changed>& written) const {
    if (scope.is_closing()) return;
    background.report({"jobs/" + plan.name, "scheduling"}, written ? Result<void>(done) : written.error());
  }

  Loop& loop;
  Background& background;
  std::string instance;
  JobStore store;
  Handlers handlers;
  Scope scope;
};

// A run that this instance has claimed. For the loop only.
class Attempt {
 public:
  Attempt(SchedulerContext& context, const Binding& job, const Changed& claimed);

  // Runs the handler with the lease renewed, and records how it ended.
  Call<Changed> perform();

 private:
  Call<Changed> handle();
  Call<Changed> record(Outcome outcome);
  Call<void> keep_lease();
  Call<void> watch();
  void extend(const DatabaseTime& granted);
  void interrupt(RunState state, std::string reason);

  SchedulerContext& context_;
  const Binding& job_;
  const Plan& plan_;
  const JobRun run_;
  const std::string traceparent_;
  Deadline safe_until_;
  std::optional<Outcome> interruption_;
  std::stop_source stop_;
  std::stop_source ended_;
};

}  // namespace hotrow::job
