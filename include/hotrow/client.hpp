#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "hotrow/config.hpp"
#include "hotrow/counter.hpp"
#include "hotrow/job.hpp"
#include "hotrow/mutex.hpp"
#include "hotrow/stock.hpp"
#include "hotrow/transaction.hpp"
#include "hotrow/workflow.hpp"

namespace hotrow {

class Engine;

// One instance of hotrow: its connections, its threads, and its background work such as flushes and expiry.
// A Client is cheap to copy and safe to use from any thread. It closes when the last copy, and the last Pool
// or other handle from it, is gone.
class Client {
 public:
  // Connects, holds the config against the live tables, and migrates unless told not to. It blocks.
  // An error is `invalid_config`, with the cause and the mend.
  static Result<Client> open(Config config);

  // `not_found` unless the config has that name.
  Result<Pool> pool(std::string_view name) const;
  Result<Workflow> workflow(std::string_view name) const;
  Result<Counter> counter(std::string_view name) const;
  Result<Job> job(std::string_view name) const;

  // Every job in the config, by name.
  Call<std::vector<JobStatus>> jobs() const;

  // Fails as `busy` when the wait runs out, `unavailable` without Redis, or `cancelled`.
  Call<Lease> lock(std::string_view name, LockOptions options = {}) const;
  // Locks, runs `body(Transaction&)` on another thread, commits, and only then unlocks. The body returns void
  // or a Result; an Error or an exception rolls back. It is `fenced` if the lease was lost or its token is
  // stale.
  template <class Body>
  auto with_lock(std::string_view name, LockOptions options, Body body) const {
    return detail::with_body(std::move(body),
                             [&](detail::AnyBody any) { return run_fenced(name, options, std::move(any)); });
  }
  // Throws Exception if the config has no Redis.
  Mutex mutex(std::string_view name, Duration watchdog = LockOptions().watchdog) const;
  Call<LockStatus> lock_status(std::string_view name) const;

  const Config& config() const;
  // Succeeds if every configured store answers.
  Call<void> ready() const;
  // Blocks until what is in flight has ended. Later calls are `unavailable`.
  void close() const;

  // For the hotrow program; not part of the API.
  Engine& engine() const { return *engine_; }

 private:
  explicit Client(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}
  Call<void> run_fenced(std::string_view name, LockOptions options, detail::AnyBody body) const;

  std::shared_ptr<Engine> engine_;
};

struct Finding {
  enum class Level { ok, warning, error };

  Level level = Level::ok;
  std::string subject;  // a setting, after its file and line where they are known
  std::string text;
  std::string mend;  // empty when ok
};

// Holds the config against the live tables and Redis, changing nothing. It blocks.
std::vector<Finding> check(const Config& config);

// Creates or upgrades hotrow's own tables. It blocks.
Result<void> migrate(const Config& config);
// The statements that create or upgrade them, for the configured kind of database. It connects to nothing.
Result<std::string> migration_script(const Config& config);

// These settle what the database has stored under a name such as "stock.products", once `open` has refused a
// config for it. They block, and an error is `invalid_config`.

// Gives all that is stored under `from` the name `to`, which must be new. Instances that still use `from`
// fail.
Result<void> rename_source(const Config& config, std::string_view from, std::string_view to);
// Says that no config has the name any more, so that another may take its table. It deletes nothing.
Result<void> retire_source(const Config& config, std::string_view name);
// Says that what is stored is right under this config's settings for the name.
Result<void> accept_source(const Config& config, std::string_view name);

}  // namespace hotrow
