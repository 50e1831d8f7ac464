// What `hotrow check` warns of in a database. Each function blocks, changes nothing, and throws Failure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/setting.hpp"
#include "sql/driver/driver.hpp"
#include "sql/schema/step.hpp"
#include "sql/table.hpp"

namespace hotrow::sql {

// Runs a step of start-up or of a check, and returns the BadSetting that it throws, if any. A Failure counts
// as a bad `database.url`.
template <class Step>
std::optional<BadSetting> catch_bad_setting(const Step& step) {
  try {
    step();
    return std::nullopt;
  } catch (const BadSetting& bad) {
    return bad;
  } catch (const Failure& failure) {
    return BadSetting("database.url", std::string("the database failed: ") + failure.what(),
                      "see that it is up and writable, and that this user has rights on the tables");
  }
}

// A problem that does not stop hotrow from starting, and its suggested fix.
struct Warning {
  std::string text;
  std::string fix;
};

// What a feature does to one table.
struct Writes {
  std::string table;
  std::vector<std::string> updated;  // columns; an empty name is skipped
  std::vector<std::string> inserted;
  bool deletes = false;
};

// What hotrow does to its own tables.
std::vector<Writes> own_writes(Connection& connection, const Schema& schema);

// Settings under which a promise does not hold.
std::vector<Warning> check_server(Connection& connection, const Address& address);

// Tables among `writes` that a crash would empty.
std::vector<Warning> check_durability(Connection& connection, const std::vector<Writes>& writes);
// Rights that `writes` need and this user lacks.
std::vector<Warning> check_rights(Connection& connection, const std::vector<Writes>& writes);
// The same for the rights to change hotrow's own tables, or to create them if they are missing.
std::vector<Warning> check_own_rights(Connection& connection, const Schema& schema);

// Each other role that can read or write hotrow's own tables is named in one of these.
struct RoleFindings {
  std::vector<std::string> expected;  // it can use only tables that the manual has applications use
  std::vector<Warning> warnings;
};
// Finds the other roles that have rights to hotrow's tables. Rights to only the tables that applications use
// are expected.
RoleFindings check_roles(Connection& connection, const Schema& schema);

// Refuses `setting` unless this user may assign each ON UPDATE column of `table` to itself, which keeps MySQL
// from setting it. No setting names such a column, so the usual grants leave it out.
void require_right_to_keep_timestamps(Connection& connection, const Setting& setting, const Table& table);

}  // namespace hotrow::sql
