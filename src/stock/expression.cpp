#include "stock/expression.hpp"

#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "base/units.hpp"

namespace hotrow::stock {

std::optional<Units> read_units(sql::Row::Cell cell) {
  if (!cell) return std::nullopt;
  if (const auto units = parse_units(*cell)) return units;
  throw sql::Failure(sql::Failure::Kind::rejected,
                     fmt::format("a count of the row is '{}', not a number", *cell));
}

Expression::Expression(sql::Connection& connection, const sql::KeyedTable& table, const Setting& setting,
                       const std::string& text, const std::vector<std::string_view>& placeholders)
    : dialect_(connection.dialect()), sql_(dialect_.engine(), setting, text, placeholders) {
  require_number(connection, table);
}

// PostgreSQL knows the type. The others convert anything, so only the values of some rows can tell.
void Expression::require_number(sql::Connection& connection, const sql::KeyedTable& table) const {
  const bool is_typed = dialect_.engine() == sql::Engine::postgres;
  const std::string fix = "write a number in SQL, in which t is the row of \"" + table.table().name + '"';
  std::optional<std::string> other;
  bool has_number = false;
  sql_.require_accepted(connection,
                        fmt::format("SELECT {} FROM {} t", text({}, {}) + (is_typed ? " * 1" : ""),
                                    table.some_rows(is_typed ? 0 : 10)),
                        fix, [&](sql::Row row) {
                          if (row[0] && parse_units(*row[0])) has_number = true;
                          if (row[0]) other = *row[0];
                        });
  if (other && !has_number)
    sql_.setting().refuse(fmt::format("it gives '{:.40}', which is not a number", *other), fix);
}

std::string Expression::text(const std::optional<std::string>& user,
                             const std::optional<std::string>& data) const {
  const bool is_postgres = dialect_.engine() == sql::Engine::postgres;
  const std::string json = data ? dialect_.text(*data) : "NULL";
  const std::string value = sql_.with({{":user", user ? dialect_.text(*user) : "NULL"},
                                       {":data", is_postgres ? "CAST(" + json + " AS JSONB)" : json}});
  return is_postgres ? "((" + value + ") + 0)" : '(' + value + ')';
}

// The values are literals, which take on the type and the collation of whatever they are compared with. So
// the probes of each user and data have a query of their own, and UNION makes one statement of those.
void Expression::select(sql::Pipeline& pipeline, const sql::KeyedTable& table, std::vector<Probe> probes,
                        ProbeValues& found) const {
  constexpr std::size_t most_queries = 400;  // SQLite takes 500
  std::ranges::sort(probes);
  probes.erase(std::ranges::unique(probes).begin(), probes.end());
  std::vector<std::string> queries;
  for (std::size_t first = 0; first < probes.size();) {
    const Probe& probe = probes[first];
    std::vector<RowKey> keys;
    for (std::size_t next = first;
         next < probes.size() && probes[next].user == probe.user && probes[next].data == probe.data; ++next)
      keys.push_back(probes[next].row_key);
    queries.push_back(table.select_as_t(keys, first, text(probe.user, probe.data)));
    first += keys.size();
  }
  const sql::OnRow on_row = [&found, asked = std::make_shared<std::vector<Probe>>(std::move(probes))](
                                sql::Row row) { found[asked->at(row.integer(0))] = read_units(row[1]); };
  for (std::span rest(queries); !rest.empty();) {
    const std::span some = rest.first(std::min(rest.size(), most_queries));
    pipeline.add(fmt::to_string(fmt::join(some, " UNION ALL ")), on_row);
    rest = rest.subspan(some.size());
  }
}

}  // namespace hotrow::stock
