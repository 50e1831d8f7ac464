#include "sql/schema/schema.hpp"

#include <fmt/core.h>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "sql/schema/embedded.hpp"
#include "sql/table.hpp"

namespace hotrow::sql {
namespace {

// Last of all, since on MySQL each statement commits by itself and a migration may be cut short.
std::string record_version(const Dialect& dialect) {
  return fmt::format("INSERT INTO {} (version) VALUES ({}){}", dialect.own("schema"), schema_version,
                     dialect.on_conflict("version", ""));
}

// Makes others that are migrating these tables wait: until COMMIT, or on MySQL until its lock is released.
void exclude_other_migrations(Connection& connection) {
  constexpr std::chrono::seconds minute(60);
  connection.begin({.lock_wait = minute, .idle = minute});
  const Dialect& dialect = connection.dialect();
  const bool is_usual = dialect.own("") == default_table_prefix;
  const std::string name = dialect.text(is_usual ? "hotrow." : dialect.own("."));
  if (dialect.engine() == Engine::postgres)
    connection.run(
        fmt::format("SELECT pg_advisory_xact_lock({})", is_usual ? "7411" : "7411, hashtext(" + name + ")"));
  if (dialect.engine() != Engine::mysql) return;
  connection.run(fmt::format("SELECT GET_LOCK(LEFT(CONCAT({}, DATABASE()), 64), 60)", name), [](Row row) {
    if (!row.truth(0))
      throw Failure(Failure::Kind::conflict, "another instance has been migrating for a minute");
  });
}

bool is_true(Connection& connection, const std::string& condition) {
  bool truth = false;
  if (!condition.empty()) connection.run("SELECT " + condition, [&](Row row) { truth = row.truth(0); });
  return truth;
}

// It is asked for first, since even IF NOT EXISTS needs the right to create one.
void create_own_schema(Connection& connection) {
  const std::string& name = connection.dialect().own_schema();
  if (name.empty()) return;
  const auto exists =
      fmt::format("EXISTS (SELECT 1 FROM information_schema.schemata WHERE schema_name = '{}')", name);
  if (!is_true(connection, exists)) connection.run("CREATE SCHEMA " + name);
}

// GET_LOCK does not reach the other nodes of a cluster, where an instance may be running the same statement.
void run_unless_done(Connection& connection, const StepStatement& statement) try {
  if (!is_true(connection, statement.is_done)) connection.run(statement.text);
} catch (const Failure&) {
  if (connection.dialect().engine() != Engine::mysql || !is_true(connection, statement.is_done)) throw;
}

void run_step(Connection& connection, const Schema& schema, int number, bool shows_progress) {
  const std::vector<StepStatement> statements = migration_step(connection.dialect(), schema, number);
  for (std::size_t place = 1; const StepStatement& statement : statements) {
    if (shows_progress) {
      log::info("upgrading hotrow's tables to format {}, statement {} of {}: {}", number, place++,
                statements.size(), statement.text.substr(0, statement.text.find(" (")));
    }
    run_unless_done(connection, statement);
    crash_point("migration.after_statement");
  }
}

void run_steps_after(Connection& connection, const Schema& schema, int stored) {
  if (stored == 0) {
    log::info("creating the {} tables, which this database does not have", connection.dialect().own(""));
    create_own_schema(connection);
  }
  for (int number = stored + 1; number <= schema_version; ++number)
    run_step(connection, schema, number, stored > 0);
  connection.run(record_version(connection.dialect()));
  crash_point("migration.after_statement");
}

// The other schemas that have a table of sources, as names to put before a dot.
std::vector<std::string> schemas_with_sources(Connection& connection) {
  const Dialect& dialect = connection.dialect();
  std::vector<std::string> schemas;
  connection.run(
      fmt::format("SELECT table_schema FROM information_schema.tables WHERE table_name = '{}source'",
                  dialect.table_prefix()),
      [&](Row row) { schemas.push_back(row.text(0)); });
  std::erase(schemas, dialect.own_schema());
  return schemas;
}

// Whether the sources in `schema` are on tables in the default one. Those that we cannot read are not ours.
bool serves_default_schema(Connection& connection, const std::string& schema) try {
  const Dialect& dialect = connection.dialect();
  bool is_ours = false;
  connection.run(
      fmt::format(
          R"(SELECT 1 FROM {}.{}source WHERE POSITION(CONCAT('"schema":"', {}, '"') IN definition) > 0)",
          dialect.name(schema), dialect.table_prefix(),
          dialect.engine() == Engine::mysql ? "DATABASE()" : "current_schema()"),
      [&](Row) { is_ours = true; });
  return is_ours;
} catch (const Failure& failure) {
  if (failure.kind() == Failure::Kind::lost) throw;
  return false;
}

// Starting afresh in another schema would forget every hold and id.
void require_none_left_behind(Connection& connection) {
  const Dialect& dialect = connection.dialect();
  if (dialect.engine() == Engine::sqlite) return;
  const auto refuse = [&](const std::string& place) {
    Setting("database.schema")
        .refuse(fmt::format("hotrow's tables are {}, which is not where this setting puts them", place),
                fmt::format("put the setting back, or stop every instance and move each {} table",
                            dialect.table_prefix()));
  };
  if (!dialect.own_schema().empty() && describe(connection, dialect.table_prefix() + "schema"))
    refuse("beside yours");
  for (const std::string& schema : schemas_with_sources(connection)) {
    if (serves_default_schema(connection, schema)) refuse("in \"" + schema + '"');
  }
}

int read_version(Connection& connection) {
  const std::string table = connection.dialect().own("schema");
  if (!describe(connection, table)) return 0;
  std::int64_t version = 0;
  connection.run("SELECT MAX(version) FROM " + table, [&](Row row) { version = row.integer(0); });
  if (version <= schema_version) return static_cast<int>(version);
  Setting("database.url")
      .refuse(fmt::format("hotrow's tables have format {}, and this program knows only formats up to {}",
                          version, schema_version),
              "upgrade hotrow");
}

}  // namespace

Schema base_schema() { return {.files = migration_files(schema::embedded::names, schema::embedded::all)}; }

int stored_schema_version(Connection& connection) {
  const int version = read_version(connection);
  if (version == 0) require_none_left_behind(connection);
  return version;
}

void migrate(Connection& connection, const Schema& schema) try {
  if (stored_schema_version(connection) == schema_version) return;
  exclude_other_migrations(connection);
  if (const int stored = read_version(connection); stored < schema_version)
    run_steps_after(connection, schema, stored);
  connection.commit();
  if (connection.dialect().engine() == Engine::mysql) connection.run("DO RELEASE_ALL_LOCKS()");
} catch (const Failure& failure) {
  Setting("database.url")
      .refuse(fmt::format("cannot create or upgrade hotrow's tables: {}", failure.what()),
              "let this user create and alter tables, or have the output of `hotrow migrate --print` run by "
              "one who can");
}

void require_migrated(Connection& connection) {
  if (stored_schema_version(connection) == schema_version) return;
  Setting("database.migrate")
      .refuse("hotrow's own tables are missing or out of date", "run `hotrow migrate`");
}

std::string migration_script(const Dialect& dialect, const Schema& schema) {
  std::string script;
  if (!dialect.own_schema().empty())
    script += "CREATE SCHEMA IF NOT EXISTS " + dialect.own_schema() + ";\n\n";
  for (int number = 1; number <= schema_version; ++number) {
    script += fmt::format("-- Step {0}, which makes format {0}.\n\n", number);
    for (const StepStatement& statement : migration_step(dialect, schema, number))
      script += statement.comment + with_guard(dialect, statement) + ";\n\n";
  }
  script += record_version(dialect) + ";\n";
  return dialect.engine() == Engine::mysql ? script : "BEGIN;\n\n" + script + "\nCOMMIT;\n";
}

}  // namespace hotrow::sql
