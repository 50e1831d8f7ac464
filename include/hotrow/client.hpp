#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hotrow/check.hpp"
#include "hotrow/config.hpp"
#include "hotrow/counter.hpp"
#include "hotrow/job.hpp"
#include "hotrow/limit.hpp"
#include "hotrow/lock_grant.hpp"
#include "hotrow/mutex.hpp"
#include "hotrow/room.hpp"
#include "hotrow/stats.hpp"
#include "hotrow/stock.hpp"
#include "hotrow/trace.hpp"
#include "hotrow/transaction.hpp"
#include "hotrow/workflow.hpp"

namespace hotrow {

class Engine;
class Loop;

// One instance of hotrow: its connections, its threads, and its background work such as flushes and expiry.
// A Client is cheap to copy and safe to use from any thread. It closes when the last copy, and the last Pool
// or other handle from it, is gone.
//
// A method that returns a Call does not block. The Call ends within `server.deadline`, beyond any wait that
// it asked for. Besides the errors named at each method, it is `unavailable` when a store does not answer or
// the client has closed, and `overloaded` when too many calls wait. Neither has changed anything. A write
// can also end as `outcome_unknown`: then retry it with the same id. The same holds for every handle.
//
// A function that blocks must not be called on a client's own thread, where Call::then() runs its callback.
class Client {
 public:
  // Connects, validates the config against the live tables, and migrates unless told not to. It blocks.
  // An error is `invalid_config`, with the cause and a suggested fix.
  static Result<Client> open(Config config);

  // The next six are for a service that changes its config while it runs, and starts while a store is down.
  // A client keeps its config and its stores for life, so a change gives a successor. The two share a thread
  // and work side by side, as two instances do, until the caller closes the old one.

  // Gives a client that has connected to nothing, and whose successor by reload() does the work.
  static Result<Client> create(Config config);
  // Opens a successor with another config. It blocks, and fails as open() does. It also refuses to change
  // [redis], [locks] or the database, and to drop a pool that has open holds. Redis may be down, and so may a
  // database that this client lacks.
  Result<Client> reload(Config config) const;
  // Opens a successor with the same config. It blocks. It is `unavailable` while every store that this client
  // lacks is still down.
  Result<Client> reconnect() const;
  // Why this client lacks a configured store, if it does. Calls that need that store are `unavailable`.
  std::optional<Error> outage() const;
  // Starts no more runs of jobs on this client, and blocks until those under way have ended.
  void stop_jobs() const;
  // As close(), except that locks work on, so that those who wait for one keep their places.
  void drain() const;

  // These two need Config::testing, and block.

  // Moves hotrow's time on, and returns when the holds and jobs that have fallen due are done.
  Result<void> advance(Duration time) const;
  // Closes the client, and deletes all that hotrow has stored. reconnect() then starts afresh.
  Result<void> forget() const;

  // Each gives the handle for a name in the config, or `not_found`. They ask no store.
  Result<Pool> pool(std::string_view name) const;
  Result<Workflow> workflow(std::string_view name) const;
  Result<Counter> counter(std::string_view name) const;
  Result<Room> room(std::string_view name) const;
  Result<Limit> limit(std::string_view name) const;
  Result<Job> job(std::string_view name) const;

  // Gives the handle for reservations over several pools. It is `not_found` if the config has no pool.
  Result<Stock> stock() const;

  // Reads the status of every job in the config, in the order of their names.
  Call<std::vector<JobStatus>> jobs() const;

  // Acquires a lock, which the Lease keeps. It is `busy` when the wait runs out, `cancelled` if the wait is
  // cancelled, and `invalid_config` if the config has no Redis.
  Call<Lease> lock(std::string_view name, LockOptions options = {}) const;
  // Locks, runs `body(Transaction&)` on another thread, commits, and only then unlocks. The body returns void
  // or a Result; an Error or an exception rolls back. It fails as lock() does, and is `fenced` if the lease
  // was lost or its token is stale. It needs a database.
  template <class Body>
  auto with_lock(std::string_view name, LockOptions options, Body body) const {
    return with_lock_all({std::string(name)}, options, std::move(body));
  }
  // As lock() and with_lock(), for all the names or none. Two such calls never deadlock, in whatever order
  // they list the names.
  Call<Lease> lock_all(std::vector<std::string> names, LockOptions options = {}) const;
  template <class Body>
  auto with_lock_all(std::vector<std::string> names, LockOptions options, Body body) const {
    return detail::with_body(std::move(body), [&](detail::AnyBody any) {
      return run_fenced(std::move(names), options, std::move(any));
    });
  }
  // Makes a Mutex for the name, without locking it. Throws Exception if the config has no Redis.
  Mutex mutex(std::string_view name, Duration watchdog = LockOptions().watchdog) const;
  // Reads how many have the lock and how many wait for it. It is `invalid_config` if the config has no Redis.
  Call<LockStatus> lock_status(std::string_view name) const;
  // Gives the locks that another process can keep by a handle. It is `not_found` if the config has no Redis.
  Result<LockGrants> lock_grants() const;

  // Succeeds if every configured store answers, and is `unavailable` otherwise. Callers share one probe.
  Call<void> ready() const;
  // Asks each configured store for a sign of life. A ping takes two seconds at most, and callers share it.
  Call<StoreStatus> ping() const;
  // Reports what this instance has done. It asks no store, and on the client's thread it ends at once.
  Call<Activity> activity(ActivityQuery query = {}) const;
  // Reads the figures that the stores hold, with one database connection at a time and without locks. A
  // figure that cannot be read is left out, and is no error. With a store that is stuck, it can take up to
  // three times `server.deadline`.
  Call<Stats> stats(StatsQuery query = {}) const;

  // The config that the client was opened with. It lives as long as the client.
  const Config& config() const;
  // Blocks until what is in flight has ended. Later calls are `unavailable`. Closing again does nothing.
  void close() const;

  // The client's own thread, so that a server in front of it can answer without changing threads. Loop is
  // defined in hotrow's sources, and not in the installed headers.
  Loop& loop() const;
  // The inside of the client, for hotrow's own tests and benchmarks. It is not part of the API.
  Engine& engine() const { return *engine_; }

 private:
  explicit Client(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}
  static Result<Client> make(Config config, const Engine* predecessor,
                             const std::function<void(Engine&)>& start);
  Call<void> run_fenced(std::vector<std::string> names, LockOptions options, detail::AnyBody body) const;

  std::shared_ptr<Engine> engine_;
};

// Creates or upgrades hotrow's own tables. Several instances may do so at once. It blocks, and an error is
// `invalid_config`.
Result<void> migrate(const Config& config);
// Gives the statements that migrate() would run, for the configured kind of database. It connects to nothing.
// It is `invalid_config` if the config has no valid database URL.
Result<std::string> migration_script(const Config& config);

// The next three change what the database has stored under a name such as "stock.products", after open() has
// refused a config because of it. They block, and an error is `invalid_config`.

// Moves all that is stored under `from` to the name `to`, which must be new. Instances that still use `from`
// fail from then on.
Result<void> rename_source(const Config& config, std::string_view from, std::string_view to);
// Records that no config has the name any more, so that another may take its table. It deletes nothing, and
// refuses a pool that has open holds.
Result<void> retire_source(const Config& config, std::string_view name);
// Records that the stored state is right under this config's settings for the name.
Result<void> accept_source(const Config& config, std::string_view name);

}  // namespace hotrow
