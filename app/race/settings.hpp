#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "hotrow/config.hpp"

namespace hotrow::race {

// How long a request waits for any lock before it gives up.
inline constexpr std::chrono::seconds request_timeout{30};

// One part of a trial: the warm-up, or the timed part. Its requests are numbered from `first`, and are all
// for one hot row.
struct Phase {
  std::int64_t row = 0;
  std::int64_t first = 0;
  std::int64_t requests = 0;
  std::int64_t stock = 0;
};

// The load and the stores, which are the same for every trial of a race.
struct Settings {
  // It has a row of its own, and every worker takes part, so no connection is opened on the clock.
  Phase warm_up() const { return {.row = 1, .first = 0, .requests = 2 * workers, .stock = 2 * workers}; }
  Phase timed() const { return {.row = 2, .first = 2 * workers, .requests = requests, .stock = stock}; }

  DatabaseConfig database_config() const { return {.url = database, .table_prefix = prefix}; }
  // The braces keep all keys in one Cluster slot, where one scan finds them.
  RedisConfig redis_config() const { return {.url = redis, .prefix = "{" + prefix + "}"}; }

  // Where the stores are. Empty for one that is not to be had.
  std::string database;
  std::string redis;
  std::string kafka;
  std::string search;
  std::string prefix;  // of every table, key, topic and index that the race makes

  std::int64_t requests = 100;
  std::int64_t stock = 100;
  std::int64_t workers = 32;
  std::int64_t processes = 2;
};

}  // namespace hotrow::race
