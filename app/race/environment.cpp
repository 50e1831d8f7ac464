#include "app/race/environment.hpp"

#include <cstdlib>
#include <fstream>
#include <thread>

#include "app/race/session.hpp"
#include "base/setting.hpp"
#include "base/text.hpp"
#include "net/endpoint.hpp"
#include "sql/driver/driver.hpp"

namespace hotrow::race {
namespace {

namespace fs = std::filesystem;

std::string name_database(const Settings& settings) {
  const auto connection = sql::reach(sql::address_of(settings.database_config(), {}));
  const sql::Engine engine = connection->dialect().engine();
  std::string version;
  connection->run(engine == sql::Engine::sqlite  ? "SELECT sqlite_version()"
                  : engine == sql::Engine::mysql ? "SELECT VERSION()"
                                                 : "SHOW server_version",
                  [&](sql::Row row) { version = row.text(0); });
  const char* const product = engine == sql::Engine::sqlite                  ? "SQLite "
                              : engine == sql::Engine::postgres              ? "PostgreSQL "
                              : version.find("MariaDB") == std::string::npos ? "MySQL "
                                                                             : "MariaDB ";
  return product + version.substr(0, version.find_first_not_of("0123456789."));
}

}  // namespace

Environment::Folder::Folder() {
  std::string name = fs::temp_directory_path() / "hotrow-race-XXXXXX";
  if (!mkdtemp(name.data())) throw std::system_error(errno, std::generic_category(), "cannot create " + name);
  path = name;
}

Environment::Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Environment::Environment(Settings asked, bool uses_redis) : settings_(std::move(asked)) {
  settings_.prefix = "hotrow_race_" + random_hex(4) + "_";
  if (settings_.database.empty()) create_database();
  database_name_ = name_database(settings_);
  if (!settings_.search.empty()) net::parse_endpoint(Setting("search"), "url", settings_.search, {});
  if (!uses_redis) return;
  if (settings_.redis.empty() || settings_.redis == "embedded") {
    start_redis();
  } else {
    const Cache reached(settings_);
    redis_name_ = "Redis";
  }
}

const fs::path& Environment::folder() { return (folder_ ? *folder_ : folder_.emplace()).path; }

void Environment::create_database() {
  const fs::path file = folder() / "race.db";
  std::ofstream(file).close();
  settings_.database = "sqlite:" + file.string();
  sql::reach({.engine = sql::Engine::sqlite, .database = file})->run("PRAGMA journal_mode = WAL");
}

void Environment::start_redis() {
  settings_.redis.clear();
  try {
    redis_.emplace(RedisConfig(), folder());
  } catch (const BadSetting&) {
    return;  // there is no redis-server, so the strategies that need it are skipped
  }
  redis_->start();
  const fs::path socket = redis_->address().host;
  while (redis_->is_running() && !fs::exists(socket)) std::this_thread::sleep_for(Duration(2));
  settings_.redis = "unix://" + socket.string();
  // A sync for each command would slow the Redis strategies as no usual Redis does.
  Cache(settings_).send(redis::Command("CONFIG").arg("SET").arg("appendonly").arg("no"));
  redis_name_ = "an embedded Redis";
}

}  // namespace hotrow::race
