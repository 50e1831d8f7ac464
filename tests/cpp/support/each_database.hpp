// Tests that run on SQLite, MariaDB and PostgreSQL:
//
//   class Checkout : public support::EachDatabase {};
//   HOTROW_ON_EACH_DATABASE(Checkout);
//
//   TEST_P(Checkout, SellsTheLastUnit) {
//     db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT)");
//     config.stock["products"] = ...;
//     const auto client = Client::open(config).value();
#pragma once

#include <string>

#include <gtest/gtest.h>

#include "tests/cpp/support/scratch.hpp"

namespace hotrow::support {

class EachDatabase : public testing::TestWithParam<sql::Engine> {
 public:
  static std::string engine_name(const testing::TestParamInfo<sql::Engine>& test) {
    switch (test.param) {
      case sql::Engine::sqlite: return "sqlite";
      case sql::Engine::mysql: return "mysql";
      default: return "postgres";
    }
  }

 protected:
  ScratchDatabase db{GetParam()};
  Config config{.database = db.config(), .redis = scratch_redis()};
};

}  // namespace hotrow::support

#define HOTROW_ON_EACH_DATABASE(Suite)                                                              \
  INSTANTIATE_TEST_SUITE_P(On, Suite,                                                               \
                           testing::Values(hotrow::sql::Engine::sqlite, hotrow::sql::Engine::mysql, \
                                           hotrow::sql::Engine::postgres),                          \
                           hotrow::support::EachDatabase::engine_name)
