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
  template <class T>
  void report(const Plan& plan, const Result<T>& written) const {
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

// Makes the scheduler's close() wait for a caller's call. For the loop only.
class CallInProgress {
 public:
  explicit CallInProgress(SchedulerContext& context) : scope_(context.scope) { scope_.begin(); }
  CallInProgress(const CallInProgress&) = delete;
  ~CallInProgress() { scope_.end(); }

 private:
  Scope& scope_;
};

}  // namespace hotrow::job
