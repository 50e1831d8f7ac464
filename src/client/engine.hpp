#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "base/context.hpp"
#include "client/features.hpp"
#include "hotrow/config.hpp"

namespace hotrow {

class CatalogWatcher;
class Readiness;
class StatsReader;

// What a Client is a handle to: the loop, the stores and the features. Outside src/client only white-box
// tests and benchmarks use it, through Client::engine().
//
// An engine keeps one config for life. A reload opens a successor beside it, and the two then work as two
// instances would, though on one loop and one connection to Redis.
class Engine {
 public:
  // Validates the config and connects to nothing. Throws BadSetting.
  Engine(Config settings, const Engine* predecessor);
  ~Engine();

  // These block, so they are not for the loop.

  // The only way to delete one.
  static void destroy(Engine* engine);

  // Goes on without a store that is down if it is among `optional`, and then starts only the features that
  // can do without it. Throws BadSetting, sql::Failure and Exception.
  void open(Stores optional, const Engine* predecessor);
  // In place of open(): only stores the definitions of its sources. It throws as open() does.
  void store_definitions(const Engine& predecessor);
  // Starts no more runs, and waits for those under way.
  void stop_jobs();
  // Closes all but the locks and Redis.
  void drain();
  void close();
  // For testing. It closes, and deletes what it has stored. Throws sql::Failure and Exception.
  void forget();

  // What the features run on. A store that is not open is null in it.
  Context context();
  // The configured stores that it cannot use, which is all of them before open() and after close().
  Stores missing() const;
  // The error of a call that needs one of those.
  Error outage() const;

 private:
  const std::shared_ptr<Loop> shared_loop_;
  std::shared_ptr<redis::Client> shared_redis_;
  std::shared_ptr<void> redis_user_;  // the last engine to drop it closes Redis

 public:
  const Config config;
  Background background;
  Loop& loop;
  std::unique_ptr<sql::Database> database;  // null when not configured, or down at the start
  redis::Client* redis = nullptr;           // the same
  std::unique_ptr<Readiness> readiness;
  Features features;
  std::unique_ptr<StatsReader> stats_reader;
  bool has_stored_definitions = false;

 private:
  void connect(Stores optional, const Engine* predecessor);
  void connect_redis(const Engine* predecessor);
  void prepare_database(sql::Connection& connection, const Engine* predecessor);
  void require_none_lost(sql::Connection& connection, const Engine& predecessor) const;
  void stop_background();

  std::string outage_ = "hotrow is starting";
  std::unique_ptr<CatalogWatcher> catalog_watcher_;
  std::once_flag drained_;
  std::once_flag closed_;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace hotrow
