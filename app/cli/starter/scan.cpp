#include "app/cli/starter/scan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/cli/starter/doubts.hpp"
#include "app/cli/starter/guess.hpp"
#include "app/cli/starter/names.hpp"
#include "app/cli/starter/relations.hpp"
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

template <class Binding, class Settings>
void add_from_recipe(sql::Connection& connection, const Recipe::Section& section,
                     const std::map<std::string, Settings>& named,
                     std::map<std::string, Proposal<Settings>>& proposals) {
  for (const auto& [name, settings] : named) {
    Proposal<Settings> proposal{.settings = settings,
                                .refusal = section.misfit + "; adapt the section, or delete it"};
    if (section.misfit.empty()) proposal = propose<Binding>(connection, settings);
    proposal.from_recipe = section;
    add_named(proposals, name, std::move(proposal));
  }
}

void add_recipe(sql::Connection& connection, const Recipe& recipe, SchemaScan& found) {
  found.recipes.emplace(recipe.name, recipe.notes);
  for (const Recipe::Section& section : recipe.sections) {
    add_from_recipe<stock::Binding>(connection, section, section.config.stock, found.pools);
    add_from_recipe<counter::Binding>(connection, section, section.config.counters, found.counters);
  }
}

// Beside a recipe, which knows where its application keeps stock, any other count is likely to be a copy.
void scan_for_stock(sql::Connection& connection, const Relations& relations, const sql::Table& table,
                    SchemaScan& found) {
  const auto pool = guess_stock(table, relations.bare_name(table));
  const auto has_table = [&](const auto& entry) { return entry.second.settings.table == table.name; };
  if (!pool || std::ranges::any_of(found.pools, has_table)) return;
  Proposal<StockConfig> proposal = propose<stock::Binding>(connection, *pool);
  if (found.recipes.empty()) {
    proposal.doubts = find_doubts(relations, table, *pool);
  } else {
    proposal.doubts = {
        "the recipe has no pool on this table; use it only if no other pool counts these units"};
  }
  add_named(found.pools, table.name, std::move(proposal));
}

void scan_table(sql::Connection& connection, const Relations& relations, const sql::Table& table,
                SchemaScan& found) {
  scan_for_stock(connection, relations, table, found);
  for (const CounterConfig& counter : guess_counters(table)) {
    const auto has_column = [&](const auto& entry) {
      return entry.second.settings.table == table.name && entry.second.settings.column == counter.column;
    };
    if (std::ranges::any_of(found.counters, has_column)) continue;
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
  std::vector<sql::Table> tables;
  for (const std::string& name : sql::list_tables(connection)) {
    if (name.starts_with("hotrow_") || !is_writable(name)) continue;
    auto table = sql::describe(connection, name);
    if (table && std::ranges::all_of(table->columns, is_writable, &sql::Column::name))
      tables.push_back(*std::move(table));
  }
  for (const Recipe& recipe : find_recipes(tables)) add_recipe(connection, recipe, found);
  const Relations relations(tables, read_foreign_keys(connection));
  for (const sql::Table& table : tables) scan_table(connection, relations, table, found);
  return found;
}

}  // namespace hotrow::starter
