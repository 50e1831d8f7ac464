#include "sql/row_security.hpp"

#include <fmt/core.h>

namespace hotrow::sql {

// A row is seen if any permissive policy allows it, and every restrictive one. The role 0 is PUBLIC.
std::string may_hide_rows(const Dialect& dialect, const Table& table) {
  return fmt::format(
      R"((row_security_active({0}::regclass) AND NOT (
           SELECT COALESCE(bool_or(polpermissive AND is_open) AND bool_and(polpermissive OR is_open), FALSE)
           FROM pg_policy, COALESCE(pg_get_expr(polqual, polrelid) = 'true', NOT polpermissive) AS is_open
           WHERE polrelid = {0}::regclass AND polcmd IN ('*', 'r') AND EXISTS (
             SELECT 1 FROM unnest(polroles) AS role
             WHERE CASE role WHEN 0 THEN TRUE ELSE pg_has_role(role, 'USAGE') END))))",
      dialect.text(table.quoted));
}

}  // namespace hotrow::sql
