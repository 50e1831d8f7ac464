#include "sql/check.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include <fmt/format.h>

#include "sql/schema/schema.hpp"

namespace hotrow::sql {
namespace {

using Variables = std::map<std::string, std::string>;

constexpr std::string_view commit_may_be_lost =
    "so a crash of the database can lose acknowledged reservations, transitions and flushed counts";

Variables read_variables(Connection& connection) {
  Variables variables;
  const Engine engine = connection.dialect().engine();
  if (engine == Engine::sqlite) return variables;
  connection.run(engine == Engine::mysql ? "SHOW VARIABLES" : "SELECT name, setting FROM pg_settings",
                 [&](Row row) { variables[row.text(0)] = row.text(1); });
  return variables;
}

bool is_read_only(Variables variables) {
  return variables["read_only"] == "ON" || variables["innodb_read_only"] == "ON" ||
         variables["transaction_read_only"] == "on";
}

bool is_on_this_machine(const Address& address) {
  const auto is_local = [&](std::string host) {
    if (const char* usual = std::getenv("PGHOST");
        usual && host.empty() && address.engine == Engine::postgres)
      host = usual;
    if (const auto given = address.parameters.find("hostaddr"); given != address.parameters.end())
      host = given->second;
    return host.empty() || host.starts_with('/') || host.starts_with("127.") || host == "localhost" ||
           host == "::1";
  };
  return address.parameters.contains("socket") || std::ranges::all_of(address.hosts, is_local, &Host::name);
}

// The database's reason to refuse the statement, if it has one.
std::optional<std::string> objection_to(Connection& connection, std::string statement) try {
  connection.run(std::move(statement));
  return std::nullopt;
} catch (const Failure& failure) {
  if (failure.kind() == Failure::Kind::lost) throw;
  return failure.error().detail;
}

// For each right that the writes need, a statement that needs it too, and touches no row.
std::map<std::string, std::string> probes_of(const Table& table, const Writes& writes) {
  const auto each = [&](const std::vector<std::string>& names, std::string_view pattern) {
    std::set<const Column*> columns;
    for (const std::string& name : names) columns.insert(table.find(name));
    columns.erase(nullptr);
    std::vector<std::string> parts;
    parts.reserve(columns.size());
    for (const Column* column : columns) parts.push_back(fmt::format(fmt::runtime(pattern), column->quoted));
    return fmt::to_string(fmt::join(parts, ", "));
  };
  std::map<std::string, std::string> probes;
  if (!each(writes.updated, "{}").empty()) {
    probes["UPDATE"] =
        fmt::format("UPDATE {} SET {} WHERE 1 = 0", table.quoted, each(writes.updated, "{0} = {0}"));
  }
  if (!writes.inserted.empty()) {
    probes["INSERT"] = fmt::format("INSERT INTO {} ({}) SELECT {} FROM (SELECT 1) AS one WHERE 1 = 0",
                                   table.quoted, each(writes.inserted, "{}"), each(writes.inserted, "NULL"));
  }
  if (writes.deletes) probes["DELETE"] = fmt::format("DELETE FROM {} WHERE 1 = 0", table.quoted);
  return probes;
}

// A server that is read-only or logs statements refuses every probe, and SQLite has no rights.
bool has_rights_to_check(Connection& connection) {
  Variables variables = read_variables(connection);
  const bool logs_statements = variables["log_bin"] == "ON" && variables["binlog_format"] == "STATEMENT";
  return connection.dialect().engine() != Engine::sqlite && !is_read_only(variables) && !logs_statements;
}

bool may_create_tables(Connection& connection) {
  if (connection.dialect().engine() == Engine::mysql)
    return !objection_to(connection, "PREPARE hotrow_probe FROM 'CREATE TABLE hotrow_probe (version INT)'");
  bool may = false;
  connection.run("SELECT has_schema_privilege(current_schema(), 'CREATE')",
                 [&](Row row) { may = row.truth(0); });
  return may;
}

// Each query takes the schema as {0}, which is NULL for the default one, and the table as {1}.

// The second half is for a table that does not exist yet, and would get this user's default privileges.
constexpr auto postgres_roles = R"(
  WITH own AS (
    SELECT n.oid AS place, c.oid, c.relowner
    FROM (SELECT COALESCE({0}, current_schema()) AS name) wanted
      LEFT JOIN pg_namespace n ON n.nspname = wanted.name
      LEFT JOIN pg_class c ON c.oid = to_regclass(concat_ws('.', quote_ident({0}), quote_ident({1}))))
  SELECT r.rolname FROM pg_roles r, own
  WHERE NOT r.rolsuper AND r.rolname <> current_user AND r.rolname !~ '^pg_'
    AND r.oid IS DISTINCT FROM own.relowner AND has_schema_privilege(r.oid, own.place, 'USAGE')
    AND CASE WHEN own.oid IS NOT NULL
      THEN has_any_column_privilege(r.oid, own.oid, 'SELECT, INSERT, UPDATE')
        OR has_table_privilege(r.oid, own.oid, 'DELETE, TRUNCATE')
      ELSE EXISTS (
        SELECT FROM pg_default_acl d, aclexplode(d.defaclacl) granted
        WHERE pg_get_userbyid(d.defaclrole) = current_user AND d.defaclobjtype = 'r'
          AND d.defaclnamespace IN (0, own.place)
          AND CASE granted.grantee WHEN 0 THEN true ELSE pg_has_role(r.oid, granted.grantee, 'USAGE') END)
    END)";

// A grant on a database names it by a pattern.
constexpr auto mysql_roles = R"(
  SELECT grantee FROM (
    SELECT grantee, privilege_type FROM information_schema.schema_privileges
    WHERE COALESCE({0}, DATABASE()) LIKE table_schema
    UNION SELECT grantee, privilege_type FROM information_schema.table_privileges
    WHERE table_schema = COALESCE({0}, DATABASE()) AND table_name = {1}
    UNION SELECT grantee, privilege_type FROM information_schema.column_privileges
    WHERE table_schema = COALESCE({0}, DATABASE()) AND table_name = {1}) AS granted
  WHERE privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE', 'DROP')
    AND REPLACE(grantee, '''', '') <> CURRENT_USER())";

// For each role, the own tables that it can read or write, or could once this user has created them.
// It leaves out this user, the tables' owner and administrators. MySQL shows others' grants only to a user
// who may read the database `mysql`.
std::map<std::string, std::set<std::string>> other_roles(Connection& connection, const Schema& own) {
  const Dialect& dialect = connection.dialect();
  std::map<std::string, std::set<std::string>> roles;
  if (dialect.engine() == Engine::sqlite) return roles;
  const std::string schema = dialect.own_schema().empty() ? "NULL" : dialect.text(dialect.own_schema());
  Pipeline pipeline;
  for (const std::string& table : own_tables(dialect, own)) {
    const std::string name = table.substr(table.find('.') + 1);
    pipeline.add(fmt::format(fmt::runtime(dialect.engine() == Engine::mysql ? mysql_roles : postgres_roles),
                             schema, dialect.text(name)),
                 [&roles, table](Row row) { roles[row.text(0)].insert(table); });
  }
  connection.run(std::move(pipeline));
  return roles;
}

}  // namespace

std::vector<Writes> own_writes(Connection& connection, const Schema& schema) {
  std::vector<Writes> writes;
  for (const std::string& name : own_tables(connection.dialect(), schema)) {
    if (name == connection.dialect().own("schema")) continue;
    std::vector<std::string> columns;
    if (const auto table = describe(connection, name))
      std::ranges::transform(table->columns, std::back_inserter(columns), &Column::name);
    writes.push_back({.table = name, .updated = columns, .inserted = columns, .deletes = true});
  }
  return writes;
}

std::vector<Warning> check_server(Connection& connection, const Address& address) {
  std::vector<Warning> warnings;
  Variables variables = read_variables(connection);
  const auto forbid = [&](const std::string& name, std::string_view value, std::string_view so,
                          std::string_view instead) {
    if (variables[name] != value) return;
    warnings.push_back(
        {fmt::format("{} is {}, {}", name, value, so), fmt::format("set {} = {}", name, instead)});
  };
  forbid("fsync", "off", commit_may_be_lost, "on");
  for (const char* relaxed : {"0", "2"})
    forbid("innodb_flush_log_at_trx_commit", relaxed, commit_may_be_lost, "1");
  if (variables["log_bin"] == "ON") {
    // Recovery rolls back what the binary log lacks.
    if (variables["sync_binlog"] != "1")
      forbid("sync_binlog", variables["sync_binlog"], commit_may_be_lost, "1");
    forbid("binlog_format", "STATEMENT", "under which the server refuses every write at READ COMMITTED",
           "ROW");
  }
  if (is_read_only(variables)) warnings.push_back({"the database is read-only", "connect to the primary"});
  if (!address.tls && !is_on_this_machine(address)) {
    warnings.push_back({"the connection leaves this machine, and does not insist on TLS",
                        address.engine == Engine::mysql ? "add ssl-mode=VERIFY_IDENTITY to the URL"
                                                        : "add sslmode=verify-full to the URL"});
  }
  return warnings;
}

std::vector<Warning> check_rights(Connection& connection, const std::vector<Writes>& writes) {
  std::vector<Warning> warnings;
  if (!has_rights_to_check(connection)) return warnings;
  for (const Writes& one : writes) {
    const auto table = describe(connection, one.table);
    if (!table) {
      warnings.push_back({fmt::format("this user cannot see the table \"{}\"", one.table),
                          fmt::format("grant it SELECT, INSERT, UPDATE and DELETE on {}", one.table)});
      continue;
    }
    for (const auto& [right, probe] : probes_of(*table, one)) {
      // EXPLAIN asks for the same rights, and fires no trigger.
      if (const auto objection = objection_to(connection, "EXPLAIN " + probe)) {
        warnings.push_back(
            {fmt::format("this user cannot {} in table \"{}\": {}", right, one.table, *objection),
             fmt::format("grant it SELECT and {} on {}", right, one.table)});
      }
    }
  }
  return warnings;
}

std::vector<Warning> check_durability(Connection& connection, const std::vector<Writes>& writes) {
  std::vector<Warning> warnings;
  for (const Writes& one : writes) {
    if (const auto table = describe(connection, one.table); table && table->unlogged) {
      warnings.push_back(
          {fmt::format("table \"{}\" is unlogged, so a crash of the database empties it", one.table),
           fmt::format("run ALTER TABLE {} SET LOGGED", table->quoted)});
    }
  }
  return warnings;
}

std::vector<Warning> check_own_rights(Connection& connection, const Schema& schema) {
  if (!has_rights_to_check(connection)) return {};
  if (stored_schema_version(connection) < schema_version) {
    if (may_create_tables(connection)) return {};
    return {{"this user cannot create hotrow's own tables",
             "let it create tables, or have the output of `hotrow migrate --print` run by one who can"}};
  }
  std::vector<Warning> warnings = check_rights(connection, own_writes(connection, schema));
  if (warnings.empty()) return {};
  // One grant fixes them all.
  return {{std::move(warnings.front().text),
           "grant it SELECT, INSERT, UPDATE and DELETE on every hotrow_ table"}};
}

RoleFindings check_roles(Connection& connection, const Schema& schema) {
  const Dialect& dialect = connection.dialect();
  std::set<std::string> for_applications;
  for (const std::string_view table : schema.application_tables) for_applications.insert(dialect.own(table));
  RoleFindings found;
  for (const auto& [role, tables] : other_roles(connection, schema)) {
    if (std::ranges::includes(for_applications, tables)) {
      found.expected.push_back(fmt::format("the role {} can use {}", role, fmt::join(tables, " and ")));
      continue;
    }
    found.warnings.push_back(
        {fmt::format(
             "the role {} can read or write {} of hotrow's own tables, which hold orders and their users",
             role, tables.size()),
         fmt::format(
             "unless you trust it with them, revoke its rights and default privileges on them, or move "
             "them with database.schema; an application needs at most {}",
             fmt::join(for_applications, " and "))});
  }
  return found;
}

void require_right_to_keep_timestamps(Connection& connection, const Setting& setting, const Table& table) {
  for (const Column& column : table.columns) {
    if (!column.auto_updated) continue;
    const auto probe = probes_of(table, {.updated = {column.name}}).at("UPDATE");
    const auto objection = objection_to(connection, "EXPLAIN " + probe);
    if (!objection || !has_rights_to_check(connection)) continue;
    setting.refuse(
        fmt::format(R"(a count would change the ON UPDATE column "{}" unless it is assigned too: {})",
                    column.name, *objection),
        fmt::format("run GRANT UPDATE ({}) ON {} for this user", column.quoted, table.quoted));
  }
}

}  // namespace hotrow::sql
