#include "sql/grants.hpp"

#include <fmt/core.h>

#include "sql/schema/step.hpp"

namespace hotrow::sql {
namespace {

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

}  // namespace

std::map<std::string, std::set<std::string>> other_roles(Connection& connection) {
  const Dialect& dialect = connection.dialect();
  std::map<std::string, std::set<std::string>> roles;
  if (dialect.engine() == Engine::sqlite) return roles;
  const std::string schema = dialect.own_schema().empty() ? "NULL" : dialect.text(dialect.own_schema());
  Pipeline pipeline;
  for (const std::string& table : own_tables(dialect)) {
    const std::string name = table.substr(table.find('.') + 1);
    pipeline.add(fmt::format(fmt::runtime(dialect.engine() == Engine::mysql ? mysql_roles : postgres_roles),
                             schema, dialect.text(name)),
                 [&roles, table](Row row) { roles[row.text(0)].insert(table); });
  }
  connection.run(std::move(pipeline));
  return roles;
}

}  // namespace hotrow::sql
