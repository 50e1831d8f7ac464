#pragma once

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
  Store store;
  Handlers handlers;
  Scope scope;
};

}  // namespace hotrow::job
