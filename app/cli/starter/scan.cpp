#include "app/cli/starter/scan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/cli/starter/guess.hpp"
#include "app/cli/starter/names.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "config/sections.hpp"
#include "counter/binding.hpp"
#include "sql/check.hpp"
#include "stock/binding.hpp"

namespace hotrow::starter {
namespace {

// SQLite takes any bytes for a name, and TOML only UTF-8.
bool is_writable(std::string_view text) { return !check_text("", text, limits::key_bytes); }

template <class T>
void add_named(std::map<std::string, T>& named, std::string_view wanted, T value) {
  const std::string plain = plain_name(wanted);
  std::string name = plain;
  for (int number = 2; named.contains(name); ++number) name = fmt::format("{}_{}", plain, number);
  named.emplace(name, std::move(value));
}

template <class Binding, class Settings>
Proposal<Settings> propose(sql::Connection& connection, const Settings& settings) {
  const auto bad = sql::catch_bad_setting([&] {
    config::validate({.database = DatabaseConfig(), .redis = RedisConfig()}, Setting("guess"), settings);
    const Binding binding(connection, sql::Codec(connection.dialect(), {}), "guess", settings);
  });
  return {.settings = settings, .refusal = bad ? fmt::format("{}; {}", bad->what(), bad->fix) : ""};
}

// Of the first rows only, since the table may be large and the column without an index.
WorkflowExample make_example(sql::Connection& connection, const sql::Table& table,
                             const WorkflowConfig& settings) {
  const sql::Column& column = *table.find(settings.column);
  WorkflowExample workflow{.settings = settings, .is_numbered = column.type == sql::Column::Type::integer};
  const auto on_row = [&](sql::Row row) {
    const std::string value = row.text(0);
    const auto number = parse_integer<std::int64_t>(value);
    if (workflow.is_numbered && number) workflow.seen.push_back(std::to_string(*number));
    if (!workflow.is_numbered && !value.empty() && is_writable(value)) workflow.seen.push_back(value);
  };
  // A user who may not read the rows still gets the example.
  sql::catch_bad_setting([&] {
    connection.run(fmt::format("SELECT DISTINCT {0} FROM (SELECT {0} FROM {1} LIMIT 1000) AS sampled "
                               "ORDER BY {0} LIMIT 12",
                               column.quoted, table.quoted),
                   on_row);
  });
  return workflow;
}

void scan_table(sql::Connection& connection, const sql::Table& table, SchemaScan& found) {
  if (const auto pool = guess_stock(table)) {
    add_named(found.pools, table.name, propose<stock::Binding>(connection, *pool));
  }
  for (const CounterConfig& counter : guess_counters(table)) {
    add_named(found.counters, table.name + " " + counter.column,
              propose<counter::Binding>(connection, counter));
  }
  if (const auto workflow = guess_workflow(table)) {
    add_named(found.workflows, table.name, make_example(connection, table, *workflow));
  }
}

}  // namespace

SchemaScan scan_schema(sql::Connection& connection, const sql::Address& address) {
  SchemaScan found{.zone = guess_zone(connection, address)};
  for (const std::string& name : sql::list_tables(connection)) {
    if (name.starts_with("hotrow_") || !is_writable(name)) continue;
    const auto table = sql::describe(connection, name);
    if (table && std::ranges::all_of(table->columns, is_writable, &sql::Column::name)) {
      scan_table(connection, *table, found);
    }
  }
  return found;
}

}  // namespace hotrow::starter
