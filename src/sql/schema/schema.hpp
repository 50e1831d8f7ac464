// hotrow's own tables. Each feature's are in a .sql file beside this one.
#pragma once

#include <string>
#include <vector>

#include "sql/connection.hpp"

namespace hotrow::sql {

// The format of the tables that this program writes.
inline constexpr int schema_version = 1;

std::vector<std::string> own_tables(const Dialect& dialect);

// The format of the database's tables, or 0 if it has none. Throws BadSetting if it is newer than ours.
int stored_schema_version(Connection& connection);

// Creates or upgrades the tables. Any number of instances may do so at once. Throws BadSetting.
void migrate(Connection& connection);

// Throws BadSetting unless the tables have our format.
void require_migrated(Connection& connection);

// What migrate() runs on an empty database, as a script.
std::string migration_script(const Dialect& dialect);

}  // namespace hotrow::sql
