// Creates and upgrades hotrow's own tables, by the steps of step.hpp. All of it blocks.
#pragma once

#include <string>

#include "sql/connection.hpp"
#include "sql/schema/step.hpp"

namespace hotrow::sql {

// The format of the tables that this program writes. hotrow_schema has a row for each format that a migration
// has ended at, so it has one for format 1 only if a program of format 1 has used the database.
inline constexpr int schema_version = 2;

// The table hotrow_schema itself. A whole schema is this with the tables of every feature added.
Schema base_schema();

// The format of the database's tables, or 0 if it has none. Throws BadSetting if it is newer than ours, or
// if database.schema has left them behind.
int stored_schema_version(Connection& connection);

// Creates or upgrades the tables, and logs its progress. Any number of instances may do so at once, and any
// may die in the middle. Throws BadSetting.
void migrate(Connection& connection, const Schema& schema);

// Throws BadSetting unless the tables have our format.
void require_migrated(Connection& connection);

// Every step, as a script that brings an empty database or any earlier format up to date.
std::string migration_script(const Dialect& dialect, const Schema& schema);

}  // namespace hotrow::sql
