// What a scenario and its strategies are made of. They are written in strategies/.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/race/judge.hpp"
#include "app/race/session.hpp"

namespace hotrow::race {

// One unit of load on the hot row, such as a purchase or a view.
struct Request {
  std::int64_t number = 0;  // no two have the same
  std::int64_t row = 0;
};

// A thread that serves one request at a time.
struct Worker {
  explicit Worker(const Settings& settings) : sql(settings) {}

  Session sql;
  ExtraCost extra_cost;
};

// Waits for up to the given time, and says whether all of the phase's requests have been answered.
using AwaitAnswers = std::function<bool(Duration)>;

// A strategy at work in one process, as one instance of an application.
class Instance {
 public:
  virtual ~Instance() = default;

  // From all workers at once. A deadlock or a lock wait that runs out may be left to propagate.
  virtual Outcome serve(Worker& worker, const Request& request) = 0;
  // Background work such as flushing, in the first process only. The phase's clock runs until it returns.
  virtual void run_background(Worker& /*worker*/, const Phase& /*phase*/,
                              const AwaitAnswers& /*await_answers*/) {}
};

// The hooks other than `start` run in the parent process, and must leave no thread behind.
struct Strategy {
  using Start = std::function<std::unique_ptr<Instance>(const Settings&)>;
  using Hook = std::function<void(const Settings&)>;

  std::string_view name;
  std::string_view how;
  Start start;
  bool uses_redis = false;
  // Why it cannot run, if it needs more than a database and Redis.
  std::function<std::optional<std::string>(const Settings&)> skip_reason;
  Hook set_up;
  // For what is neither a table nor a key. It also runs after a set_up that failed.
  Hook clean_up;
  // The hot number, if it is not in the scenario's column.
  std::function<std::int64_t(const Settings&)> count;
};

// A workload, with the strategies that compete at it and the way to check their results.
struct Scenario {
  std::string_view name;
  std::string_view story;
  std::string_view measure;     // what `expected` and `found` are
  std::string_view extra_work;  // that hotrow does, and the strategies beside it do not
  std::vector<Strategy> strategies;

  std::function<void(Session&)> create_tables;
  std::function<void(Session&, const Phase&)> seed;
  // Of the timed phase, once it is over.
  std::function<FinalCounts(const Settings&, const Strategy&, const Answers&)> read_counts;
  // A change to the hot row that has nothing to do with the load, if the scenario times one.
  std::function<void(Session&, const Phase&)> admin_edit;
};

// For a strategy that keeps nothing between requests.
Strategy::Start serving(Outcome (*serve)(Worker&, const Request&));

// For a strategy whose Instance is `Kind(settings, arguments...)`.
template <class Kind, class... Arguments>
Strategy::Start starting(Arguments... arguments) {
  return [=](const Settings& settings) { return std::make_unique<Kind>(settings, arguments...); };
}

// From now on SIGINT, SIGTERM and SIGHUP are only noted, which leaves time to clean up. One that comes more
// than three seconds after the first ends the process, in case a store hangs.
void defer_interruptions();
// The signal that has come, or 0.
int interruption();
// For long work to call now and then.
void throw_if_interrupted();

// The scenarios that `hotrow race` offers.
Scenario stock_scenario();
Scenario views_scenario();
Scenario cancel_scenario();

// The strategies of those that have a store of their own.
Strategy search_strategy();
// `buy` is run by the one consumer, for each message in turn.
Strategy kafka_strategy(Outcome (*buy)(Worker&, const Request&));

}  // namespace hotrow::race
