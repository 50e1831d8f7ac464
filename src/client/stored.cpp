// The commands that change what hotrow has stored, and serve nothing: migrate, rename, retire and accept.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/log.hpp"
#include "client/bindings.hpp"
#include "client/guard.hpp"
#include "config/rules.hpp"
#include "config/validate.hpp"
#include "sql/driver/driver.hpp"
#include "sql/schema/schema.hpp"
#include "sql/zone.hpp"
#include "stock/store.hpp"

namespace hotrow {
namespace {

// A column of ours that names a source: "products", or with its kind, "stock/products".
struct NameColumn {
  std::string_view kind;
  std::string_view table;
  std::string_view column;
  bool has_kind = false;
};

constexpr auto name_columns = std::to_array<NameColumn>({
    {"stock", "reservation", "pool"},
    {"stock", "allowance", "pool"},
    {"stock", "user_total", "pool"},
    {"stock", "intake_id", "pool"},
    {"stock", "intake_partition", "pool"},
    {"stock", "event", "source", true},
    {"stock", "relay", "source", true},
    {"workflows", "transition", "workflow"},
    {"workflows", "event", "source", true},
    {"workflows", "relay", "source", true},
    {"counters", "counter", "counter"},
    {"counters", "counter_epoch", "counter"},
    {"counters", "counter_deferred", "counter"},
    {"counters", "counter_mark", "counter"},
    {"counters", "counter_add", "counter"},
    {"counters", "search_backlog", "counter"},
});

// A name such as "stock.products", taken apart.
struct SourceName {
  explicit SourceName(std::string_view dotted)
      : setting(std::string(dotted)),
        kind(dotted.substr(0, dotted.find('.'))),
        name(dotted.substr(std::min(kind.size() + 1, dotted.size()))) {
    if (std::ranges::count(name_columns, kind, &NameColumn::kind) == 0 || name.empty())
      setting.refuse("this names nothing", "write stock.NAME, workflows.NAME or counters.NAME");
    config::require_name(setting, name);
  }

  std::string source() const { return kind + '/' + name; }

  Setting setting;
  std::string kind;
  std::string name;
};

sql::Address database_address(const Config& config) {
  if (!config.database) Setting("database").refuse("there is no database", "add [database] with its url");
  return sql::address_of(*config.database, config.file.parent_path());
}

// Runs `command` on tables of the present format.
template <class Command>
Result<void> run_on_tables(const Config& config, const Command& command) {
  const auto bad = guard([&] {
    const auto connection = sql::reach(database_address(config));
    config.database->migrate ? sql::migrate(*connection) : sql::require_migrated(*connection);
    command(*connection);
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
void rename_rows(sql::Connection& connection, const SourceName& from, const SourceName& to) {
  const sql::Dialect& dialect = connection.dialect();
  const auto rename = [&](const NameColumn& place) {
    const auto literal = [&](const SourceName& one) {
      return dialect.text(place.has_kind ? one.source() : one.name);
    };
    log::info("renaming {} in {}", from.setting.name(), dialect.own(place.table));
    connection.run(fmt::format("UPDATE {0} SET {1} = {2} WHERE {1} = {3}", dialect.own(place.table),
                               place.column, literal(to), literal(from)));
  };
  connection.begin(sql::definition_timeouts);
  rename({from.kind, "source", "name", true});
  for (const NameColumn& place : name_columns) {
    if (place.kind == from.kind) rename(place);
  }
  connection.commit();
}

template <class Binding>
void accept_binding(sql::Connection& connection, const Binding& binding) {
  sql::accept_definition(connection, declaration_of(binding));
}

}  // namespace

Result<void> migrate(const Config& config) {
  const auto bad = guard([&] { sql::migrate(*sql::reach(database_address(config))); });
  if (bad) return config::to_error(config, *bad);
  return {};
}

Result<std::string> migration_script(const Config& config) {
  std::string script;
  const auto bad = guard([&] {
    const sql::Address address = database_address(config);
    if (!address.search_path.empty()) script = "SET " + sql::search_path_setting(address) + ";\n\n";
    script += sql::migration_script(address.dialect());
  });
  if (bad) return config::to_error(config, *bad);
  return script;
}

Result<void> rename_source(const Config& config, std::string_view from, std::string_view to) {
  return run_on_tables(config, [&](sql::Connection& connection) {
    const SourceName old_name(from);
    const SourceName new_name(to);
    if (new_name.kind != old_name.kind)
      new_name.setting.refuse("it is of another kind", fmt::format("write {}.NAME", old_name.kind));
    require_stored(connection, old_name);
    if (sql::read_definitions(connection).contains(new_name.source()))
      new_name.setting.refuse("the database has this name already", "choose one that has never been served");
    rename_rows(connection, old_name, new_name);
  });
}

Result<void> retire_source(const Config& config, std::string_view name) {
  return run_on_tables(config, [&](sql::Connection& connection) {
    const SourceName source(name);
    require_stored(connection, source);
    connection.begin(sql::definition_timeouts);
    sql::retire_definition(connection, source.source());
    if (source.kind == "stock" &&
        stock::ReservationStore(connection.dialect(), source.name).has_open_holds(connection)) {
      source.setting.refuse("it has open holds, whose units would never come back",
                            "serve it until they have ended, or rename it");
    }
    connection.commit();
  });
}

Result<void> accept_source(const Config& config, std::string_view name) {
  return run_on_tables(config, [&](sql::Connection& connection) {
    const SourceName source(name);
    const sql::Codec codec = sql::read_codec(connection, database_address(config), config.database->zone);
    const Binder binder{config, codec};
    if (source.kind == "stock") {
      config::require_known(source.setting, source.name, config.stock, "pool");
      accept_binding(connection, binder.pool(connection, source.name));
    } else if (source.kind == "workflows") {
      config::require_known(source.setting, source.name, config.workflows, "workflow");
      accept_binding(connection, binder.workflow(connection, source.name));
    } else {
      config::require_known(source.setting, source.name, config.counters, "counter");
      accept_binding(connection, binder.counter(connection, source.name));
    }
  });
}

}  // namespace hotrow
