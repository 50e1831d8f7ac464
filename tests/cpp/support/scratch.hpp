#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "hotrow/config.hpp"
#include "sql/connection.hpp"

namespace hotrow::support {

// The shared Redis of scripts/with-servers, under a prefix that nobody else has.
RedisConfig scratch_redis();

// An empty database and an empty folder, which last as long as this does. MySQL and PostgreSQL are those of
// scripts/with-servers. Every failure is thrown.
class ScratchDatabase {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  explicit ScratchDatabase(sql::Engine engine);
  ~ScratchDatabase();

  const DatabaseConfig& config() const { return config_; }
  const std::filesystem::path& folder() const { return folder_; }
  const sql::Dialect& dialect() const { return dialect_; }

  // These three share one connection, on which each statement commits by itself.
  void execute(std::string statement) const;
  // NULL reads as "NULL".
  Rows query(std::string statement) const;
  // Of a query that gives one row of one column.
  std::int64_t integer(std::string statement) const;

  // Another connection, such as for a transaction that stays open. It must end before this does.
  std::unique_ptr<sql::Connection> connect() const;

 private:
  sql::Dialect dialect_;
  std::string name_;
  std::filesystem::path folder_;
  DatabaseConfig config_;
  std::unique_ptr<sql::Connection> admin_;  // none for SQLite
  std::unique_ptr<sql::Connection> connection_;
};

}  // namespace hotrow::support
