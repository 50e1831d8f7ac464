// The commands that change what hotrow has stored, and serve nothing: migrate, rename, retire and accept.
#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "base/log.hpp"
#include "client/features.hpp"
#include "config/rules.hpp"
#include "config/validate.hpp"
#include "hotrow/client.hpp"
#include "sql/check.hpp"
#include "sql/driver/driver.hpp"
#include "sql/schema/schema.hpp"
#include "sql/zone.hpp"

namespace hotrow {
namespace {

// "stock.NAME, workflows.NAME or counters.NAME"
std::string source_name_forms(const Features& features) {
  std::vector<std::string> forms;
  for (const SourceFeature* feature : features.with_sources()) forms.push_back(feature->kind + ".NAME");
  return fmt::format("{} or {}", fmt::join(forms.begin(), forms.end() - 1, ", "), forms.back());
}

// A name such as "stock.products", taken apart.
struct SourceName {
  // Throws BadSetting.
  SourceName(const Features& features, std::string_view dotted)
      : setting(std::string(dotted)),
        kind(dotted.substr(0, dotted.find('.'))),
        name(dotted.substr(std::min(kind.size() + 1, dotted.size()))) {
    const auto candidates = features.with_sources();
    const auto found = std::ranges::find(candidates, kind, &SourceFeature::kind);
    if (found == candidates.end() || name.empty())
      setting.refuse("this names nothing", "write " + source_name_forms(features));
    config::require_name(setting, name);
    feature = *found;
  }

  std::string source() const { return feature->source_name(name); }

  Setting setting;
  std::string kind;
  std::string name;
  SourceFeature* feature = nullptr;
};

sql::Address database_address(const Config& config) {
  if (!config.database) Setting("database").refuse("there is no database", "add [database] with its url");
  return sql::address_of(*config.database, config.file.parent_path());
}

// Runs `command(features, connection)` on tables of the present format.
template <class Command>
Result<void> run_on_tables(const Config& config, const Command& command) {
  const auto bad = sql::catch_bad_setting([&] {
    const auto connection = sql::reach(database_address(config));
    const Features features(config);
    if (config.database->migrate) {
      sql::migrate(*connection, features.schema());
    } else {
      sql::require_migrated(*connection);
    }
    command(features, *connection);
  });
  if (bad) return config::to_error(config, *bad);
  return {};
}

void require_stored(sql::Connection& connection, const SourceName& source) {
  std::vector<std::string> known;
  for (const auto& [name, definition] : sql::read_definitions(connection)) {
    if (name == source.source()) return;
    std::ranges::replace(known.emplace_back(name), '/', '.');
  }
  source.setting.refuse("the database has nothing under this name",
                        known.empty() ? "see that the config names the right database"
                                      : config::suggest(source.setting.name(), known));
}

// The source's own row comes first, which keeps its batches out.
void rename_rows(sql::Connection& connection, const sql::Schema& schema, const SourceName& from,
                 const SourceName& to) {
  const sql::Dialect& dialect = connection.dialect();
  const auto rename = [&](const sql::Schema::NameColumn& place) {
    const auto literal = [&](const SourceName& one) {
      return dialect.text(place.kind.empty() ? one.source() : one.name);
    };
    log::info("renaming {} in {}", from.setting.name(), dialect.own(place.table));
    connection.run(fmt::format("UPDATE {0} SET {1} = {2} WHERE {1} = {3}", dialect.own(place.table),
                               place.column, literal(to), literal(from)));
  };
  connection.begin(sql::definition_timeouts);
  rename({.table = "source", .column = "name"});
  for (const sql::Schema::NameColumn& place : schema.name_columns) {
    if (place.kind.empty() || place.kind == from.kind) rename(place);
  }
  connection.commit();
}

}  // namespace

Result<void> migrate(const Config& config) {
  const auto bad = sql::catch_bad_setting(
      [&] { sql::migrate(*sql::reach(database_address(config)), Features(config).schema()); });
  if (bad) return config::to_error(config, *bad);
  return {};
}

Result<std::string> migration_script(const Config& config) {
  std::string script;
  const auto bad = sql::catch_bad_setting([&] {
    const sql::Address address = database_address(config);
    if (!address.search_path.empty()) script = "SET " + sql::search_path_setting(address) + ";\n\n";
    script += sql::migration_script(address.dialect(), Features(config).schema());
  });
  if (bad) return config::to_error(config, *bad);
  return script;
}

Result<void> rename_source(const Config& config, std::string_view from, std::string_view to) {
  return run_on_tables(config, [&](const Features& features, sql::Connection& connection) {
    const SourceName old_name(features, from);
    const SourceName new_name(features, to);
    if (new_name.kind != old_name.kind)
      new_name.setting.refuse("it is of another kind", fmt::format("write {}.NAME", old_name.kind));
    require_stored(connection, old_name);
    if (sql::read_definitions(connection).contains(new_name.source()))
      new_name.setting.refuse("the database has this name already", "choose one that has never been served");
    rename_rows(connection, features.schema(), old_name, new_name);
  });
}

Result<void> retire_source(const Config& config, std::string_view name) {
  return run_on_tables(config, [&](const Features& features, sql::Connection& connection) {
    const SourceName source(features, name);
    require_stored(connection, source);
    connection.begin(sql::definition_timeouts);
    sql::retire_definition(connection, source.source());
    source.feature->require_retirable(connection, source.setting, source.name);
    connection.commit();
  });
}

Result<void> accept_source(const Config& config, std::string_view name) {
  return run_on_tables(config, [&](const Features& features, sql::Connection& connection) {
    const SourceName source(features, name);
    const sql::Codec codec = sql::read_codec(connection, database_address(config), config.database->zone);
    config::require_known(source.setting, source.name, source.feature->names(), source.feature->noun);
    sql::accept_definition(connection, source.feature->bind_source({connection, codec}, source.name));
  });
}

}  // namespace hotrow
