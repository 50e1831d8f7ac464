// What a client needs from each feature. src/client/features.cpp has the list of them.
#pragma once

#include <functional>
#include <vector>

#include "base/context.hpp"
#include "feature/findings.hpp"
#include "feature/stats.hpp"
#include "hotrow/config.hpp"
#include "sql/definition.hpp"
#include "sql/schema/step.hpp"
#include "sql/values.hpp"

namespace hotrow {

// What settings are validated against.
struct BindContext {
  sql::Connection& connection;
  const sql::Codec& codec;
  // Gives a connected client, or null. If it is empty, what Redis stores is not looked at.
  std::function<redis::Client*()> find_redis;
};

// Some of the two stores.
struct Stores {
  bool operator==(const Stores&) const = default;
  bool any() const { return database || redis; }

  bool database = false;
  bool redis = false;
};

// One feature of one config. Making it does no I/O, and a step that it does not override does nothing.
//
// Client::open() takes all features through one step before the next, in the order below. A step runs on the
// thread that opens the client. It may block, and it refuses the config by throwing BadSetting or
// sql::Failure. Commands such as `check` and `migrate` make the features too, and never start them.
class Feature {
 public:
  // `config` must outlive it.
  explicit Feature(const Config& config) : config_(config) {}
  Feature(const Feature&) = delete;
  Feature& operator=(const Feature&) = delete;
  virtual ~Feature() = default;

  // Its own tables. Every database gets them, whether or not the config uses the feature.
  virtual sql::Schema schema() const { return {}; }

  // While one of these is configured but down, the feature takes none of the steps below.
  virtual Stores needs() const { return {.database = true}; }

  // Refuses settings that cannot work, before anything is stored.
  virtual void validate() const {}
  // Validates its settings against the user's tables, and stores nothing. It is skipped without a database.
  // The result is what to store in hotrow_source, and is valid until start().
  virtual std::vector<sql::Declaration> bind(const BindContext& /*tables*/) { return {}; }
  // Runs between the migration and the storing of the definitions, and may still refuse the config.
  virtual void require_storable(const Context& /*context*/, sql::Connection& /*connection*/) const {}
  // Makes its services. hotrow's tables are up to date by now. `connection` is null without a database.
  virtual void start(const Context& /*context*/, sql::Connection* /*connection*/) {}
  // For what takes long, or needs every feature to have started.
  virtual void after_start(const Context& /*context*/) {}

  // For `hotrow check`, after the database and Redis have been checked. It blocks, and changes nothing.
  virtual void check(Findings& /*findings*/) const {}

  // Both run on the loop, between start() and close(). The first adds what the feature has counted in memory,
  // and the second adds the reads that give its figures.
  virtual void activity(const ActivityQuery& /*query*/, Activity& /*activity*/) {}
  virtual void stats(const Context& /*context*/, StatsRequest& /*request*/) {}

  // For testing, after the time has moved on. It ends once the work that was due at `now` is done, and is
  // `unavailable` if that is not so by the deadline. It runs on any thread, between start() and close().
  virtual Call<void> catch_up(Time /*now*/, Deadline /*deadline*/) { return done; }

  // Blocks until its work has ended. It also runs if start() has failed or never ran. The services must stay
  // until the feature is destroyed, since handles point to them.
  virtual void close() {}

 protected:
  const Config& config() const { return config_; }

 private:
  const Config& config_;
};

}  // namespace hotrow
