#pragma once

#include <string>
#include <vector>

#include "feature/feature.hpp"

namespace hotrow::test_mode {

// Keeps test and real databases apart: each is refused unless `testing` is as it was when it was first
// served.
class Feature final : public hotrow::Feature {
 public:
  using hotrow::Feature::Feature;

  sql::Schema schema() const override;
  // It refuses before the migration, which could not be undone.
  std::vector<sql::Declaration> bind(const BindContext& tables) override;
  void start(const Context& context, sql::Connection* connection) override;
};

// The config's Redis settings. For testing, the prefix also names the database, so that a reset can delete
// every key under it.
RedisConfig redis_settings(const Config& config);

// Both block, and throw sql::Failure.
void move_time(sql::Connection& connection, Duration time);
// Empties hotrow's own tables, and puts the time back.
void forget_tables(sql::Connection& connection, const sql::Schema& schema);

}  // namespace hotrow::test_mode
