#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "base/limits.hpp"
#include "base/loop.hpp"
#include "commit/verdict.hpp"
#include "job/tables.hpp"

namespace hotrow::job {

// One of the rules, to be applied to a job while its row is locked.
struct Change {
  Weight weight() const { return {.rows = 1}; }

  const Plan* plan;
  std::function<bool(State&, Time now)> rule;
  // With an id, the rule is applied only the first time.
  std::optional<std::string> id;
  Command command = Command::run;
};

// The answer to a Change, with the job's state after it.
struct Changed {
  bool applied = false;  // what the rule returned
  State state;
  DatabaseTime database_time;
};

// The changes of one transaction. A job whose row it could not lock is `busy`. It blocks, and throws
// sql::Failure.
class Batch {
 public:
  Batch(sql::Connection& connection, sql::Lock lock) : connection_(connection), lock_(lock) {}

  // Locks the jobs' rows, and reads their state and the database's time.
  void load(std::span<const Change* const> changes);
  // Applies the rule in memory, unless its id shows a replay. An id that another command has used is
  // `id_reused`.
  commit::Verdict<Changed> decide(const Change& change);
  // Adds the writes of the changed states and of the new ids.
  void save(sql::Pipeline& pipeline);

 private:
  struct Locked {
    const Plan* plan;
    State state;
  };
  using CommandKey = std::pair<std::string, std::string>;  // job and id

  void select_command(sql::Pipeline& pipeline, const Change& change);
  Result<bool> is_replay(const Change& change);

  sql::Connection& connection_;
  const sql::Lock lock_;
  DatabaseTime database_time_;
  std::map<std::string, Stored> stored_;
  std::map<std::string, Locked> locked_;
  std::map<CommandKey, std::string> commands_;
  std::vector<const Change*> new_commands_;
};

}  // namespace hotrow::job
