#include "client/guard.hpp"
#include "config/validate.hpp"
#include "sql/driver/driver.hpp"
#include "sql/schema/schema.hpp"

namespace hotrow {
namespace {

sql::Address database_address(const Config& config) {
  if (!config.database)
    Setting("database").refuse("there is no database to migrate", "add [database] with its url");
  return sql::address_of(*config.database, config.file.parent_path());
}

}  // namespace

Result<void> migrate(const Config& config) {
  const auto bad = guard([&] { sql::migrate(*sql::reach(database_address(config))); });
  if (bad) return config::to_error(config, *bad);
  return {};
}

Result<std::string> migration_script(const Config& config) {
  std::string script;
  const auto bad = guard([&] { script = sql::migration_script(database_address(config).dialect()); });
  if (bad) return config::to_error(config, *bad);
  return script;
}

}  // namespace hotrow
