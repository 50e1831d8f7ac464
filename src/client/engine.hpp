#pragma once

#include <memory>
#include <mutex>

#include "base/context.hpp"
#include "client/features.hpp"
#include "hotrow/config.hpp"

namespace hotrow {

class CatalogWatcher;
class Readiness;
class StatsReader;

// What a Client is a handle to: the loop, the stores and the features. Outside src/client only white-box
// tests and benchmarks use it, through Client::engine().
class Engine {
 public:
  explicit Engine(Config settings);
  ~Engine();

  // Both block, so they are not for the loop. open() throws BadSetting, sql::Failure and Exception.
  void open();
  void close();

  // What the features run on. A store that is not open is null in it.
  Context context();

  const Config config;
  Background background;
  Loop loop;
  std::unique_ptr<sql::Database> database;  // null when not configured
  std::unique_ptr<redis::Client> redis;     // null when not configured
  std::unique_ptr<Readiness> readiness;
  Features features;
  std::unique_ptr<StatsReader> stats_reader;

 private:
  void prepare_database(sql::Connection& connection);

  std::unique_ptr<CatalogWatcher> catalog_watcher_;
  std::once_flag closed_;
};

}  // namespace hotrow
