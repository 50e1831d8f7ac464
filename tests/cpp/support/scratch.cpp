#include "tests/cpp/support/scratch.hpp"

#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "base/log.hpp"
#include "base/text.hpp"
#include "sql/driver/driver.hpp"

namespace hotrow::support {
namespace {

std::string server_url(const std::string& variable) {
  if (const char* url = std::getenv(variable.c_str())) return url;
  throw std::runtime_error(variable + " is not set: run this through scripts/with-servers");
}

std::unique_ptr<sql::Connection> connect_to(const std::string& url) {
  return sql::open_connection(sql::parse_address(url, {}));
}

}  // namespace

RedisConfig scratch_redis() {
  return {.url = server_url("HOTROW_TEST_REDIS"), .prefix = "test-" + random_hex(6) + ":"};
}

ScratchDatabase::ScratchDatabase(sql::Engine engine)
    : dialect_(engine),
      name_("hotrow_test_" + random_hex(6)),
      folder_(std::filesystem::temp_directory_path() / name_) {
  if (engine == sql::Engine::sqlite) {
    config_.url = "sqlite:" + (folder_ / "shop.db").string();
  } else {
    const auto url = server_url(engine == sql::Engine::mysql ? "HOTROW_TEST_MYSQL" : "HOTROW_TEST_POSTGRES");
    admin_ = connect_to(url);
    admin_->run("CREATE DATABASE " + name_);
    config_.url = url.substr(0, url.rfind('/') + 1) + name_;
  }
  std::filesystem::create_directory(folder_);
  if (!admin_) std::ofstream(folder_ / "shop.db").close();  // hotrow creates no database
  connection_ = connect();
  if (!admin_) execute("PRAGMA journal_mode = WAL");
}

ScratchDatabase::~ScratchDatabase() {
  connection_.reset();
  try {
    std::filesystem::remove_all(folder_);
    const bool postgres = dialect_.engine() == sql::Engine::postgres;
    if (admin_) admin_->run("DROP DATABASE " + name_ + (postgres ? " WITH (FORCE)" : ""));
  } catch (const std::exception& error) {
    log::warn("{} is left behind: {}", name_, error.what());
  }
}

void ScratchDatabase::execute(std::string statement) const { connection_->run(std::move(statement)); }

ScratchDatabase::Rows ScratchDatabase::query(std::string statement) const {
  Rows rows;
  connection_->run(std::move(statement), [&](sql::Row row) {
    auto& cells = rows.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) cells.emplace_back(row[i].value_or("NULL"));
  });
  return rows;
}

std::int64_t ScratchDatabase::integer(std::string statement) const {
  return parse_integer<std::int64_t>(query(std::move(statement)).at(0).at(0)).value();
}

std::unique_ptr<sql::Connection> ScratchDatabase::connect() const { return connect_to(config_.url); }

}  // namespace hotrow::support
