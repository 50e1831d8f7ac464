#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/context.hpp"
#include "hotrow/config.hpp"

namespace hotrow {

class CatalogWatcher;
class Readiness;
namespace workflow {
class Service;
}
namespace counter {
class Service;
}
namespace job {
class Scheduler;
}
namespace lock {
class Service;
}
namespace stock {
class Service;
}

template <class Service>
using Services = std::map<std::string, std::unique_ptr<Service>, std::less<>>;

// What a Client is a handle to: the stores, and a service for each configured name.
class Engine {
 public:
  explicit Engine(Config settings);
  ~Engine();

  // Both block. open() throws BadSetting and Exception.
  void open();
  void close();

  Context context();

  const Config config;
  Background background;
  Loop loop;
  std::unique_ptr<sql::Database> database;
  std::unique_ptr<redis::Client> redis;
  std::unique_ptr<Readiness> readiness;
  std::unique_ptr<lock::Service> locks;
  Services<stock::Service> pools;
  Services<workflow::Service> workflows;
  Services<counter::Service> counters;
  std::unique_ptr<job::Scheduler> scheduler;  // null without jobs

 private:
  void open_tables();
  void start_kafka();

  std::unique_ptr<CatalogWatcher> catalog_watcher_;
  std::vector<std::jthread> kafka_threads_;
  std::once_flag closed_;
};

}  // namespace hotrow
