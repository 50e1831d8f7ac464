#include "sql/row_security.hpp"

#include <fmt/core.h>

namespace hotrow::sql {

namespace {

// A row passes if any permissive policy allows it, and every restrictive one. The role 0 is PUBLIC.
std::string passes_every_row(const std::string& relation, char command) {
  return fmt::format(
      R"((SELECT COALESCE(bool_or(polpermissive AND is_open) AND bool_and(polpermissive OR is_open), FALSE)
          FROM pg_policy, COALESCE(pg_get_expr(polqual, polrelid) = 'true', NOT polpermissive) AS is_open
          WHERE polrelid = {} AND polcmd IN ('*', '{}') AND EXISTS (
            SELECT 1 FROM unnest(polroles) AS role
            WHERE CASE role WHEN 0 THEN TRUE ELSE pg_has_role(role, 'USAGE') END)))",
      relation, command);
}

}  // namespace

std::string may_hide_rows(const Dialect& dialect, const Table& table, Access access) {
  const std::string relation = dialect.text(table.quoted) + "::regclass";
  return fmt::format("(row_security_active({}) AND NOT ({} AND {}))", relation,
                     passes_every_row(relation, 'r'),
                     access == Access::remove ? passes_every_row(relation, 'd') : "TRUE");
}

}  // namespace hotrow::sql
