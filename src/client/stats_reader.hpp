#pragma once

#include "base/context.hpp"
#include "base/scope.hpp"
#include "hotrow/stats.hpp"

namespace hotrow {

class Engine;

// Gathers the features' figures for the methods of Client that have the same names. Any thread may call it,
// and each call is `unavailable` once close() has begun.
class StatsReader {
 public:
  // The engine's features must close after it.
  explicit StatsReader(Engine& engine);

  Call<Activity> activity(ActivityQuery query);
  Call<Stats> stats(StatsQuery query);

  // Ends once the reads that are under way have.
  Call<void> close() { return scope_.close(); }

 private:
  // Runs `work` on the loop, where close() waits for it.
  template <class T>
  Call<T> run(std::function<Call<T>()> work);
  Call<Stats> read_stats(StatsQuery query) const;
  Activity read_activity(const ActivityQuery& query) const;

  Engine& engine_;
  Scope scope_;
};

}  // namespace hotrow
