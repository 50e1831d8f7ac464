// Who else has rights on hotrow's own tables.
#pragma once

#include <map>
#include <set>
#include <string>

#include "sql/connection.hpp"

namespace hotrow::sql {

// For each role, the own tables that it can read or write, or could once this user has created them.
// It leaves out this user, the tables' owner and administrators. MySQL shows others' grants only to a user
// who may read the database `mysql`. Throws Failure.
std::map<std::string, std::set<std::string>> other_roles(Connection& connection);

}  // namespace hotrow::sql
