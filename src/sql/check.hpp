// What `hotrow check` warns of in a database. It changes nothing, and throws Failure.
#pragma once

#include <string>
#include <vector>

#include "sql/driver/driver.hpp"
#include "sql/table.hpp"

namespace hotrow::sql {

struct Warning {
  std::string text;
  std::string mend;
};

// What a feature does to one table.
struct Writes {
  std::string table;
  std::vector<std::string> updated;  // columns; an empty name is skipped
  std::vector<std::string> inserted;
  bool deletes = false;
};

// What hotrow does to its own tables.
std::vector<Writes> own_writes(Connection& connection);

// Settings under which a promise does not hold.
std::vector<Warning> check_server(Connection& connection, const Address& address);

std::vector<Warning> check_durability(Connection& connection, const std::vector<Writes>& writes);
std::vector<Warning> check_rights(Connection& connection, const std::vector<Writes>& writes);
// To change hotrow's own tables, or to create them if they are missing.
std::vector<Warning> check_own_rights(Connection& connection);

// Each other role that can read or write hotrow's own tables is named in one of these.
struct RoleFindings {
  std::vector<std::string> expected;  // it can use only tables that the manual has applications use
  std::vector<Warning> warnings;
};
RoleFindings check_roles(Connection& connection);

// Refuses `setting` unless this user may assign each ON UPDATE column of `table` to itself, which keeps MySQL
// from setting it. No setting names such a column, so the usual grants leave it out.
void require_right_to_keep_timestamps(Connection& connection, const Setting& setting, const Table& table);

}  // namespace hotrow::sql
