#include "sql/schema/schema.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "sql/schema/embedded.hpp"
#include "sql/table.hpp"

// The .sql files hold CREATE TABLE and CREATE INDEX statements with these types, all compared byte for byte:
// NAME_TEXT (80 ASCII characters), ID_TEXT (255 bytes), KEY_TEXT (1,024 bytes) and LONG_TEXT.

namespace hotrow::sql {
namespace {

std::string translate(std::string text, const Dialect& dialect) {
  const Engine engine = dialect.engine();
  const auto replace = [&](std::string_view word, const char* sqlite, const char* mysql,
                           const char* postgres) {
    boost::replace_all(text, word,
                       engine == Engine::sqlite  ? sqlite
                       : engine == Engine::mysql ? mysql
                                                 : postgres);
  };
  constexpr auto exact = "TEXT COLLATE \"C\"";
  replace("NAME_TEXT", "TEXT", "VARCHAR(80) CHARACTER SET ascii COLLATE ascii_bin", exact);
  replace("ID_TEXT", "TEXT", "VARBINARY(255)", exact);
  replace("KEY_TEXT", "TEXT", "VARBINARY(1024)", exact);
  replace("LONG_TEXT", "TEXT", "LONGBLOB", "TEXT");
  replace(" WITHOUT ROWID", " WITHOUT ROWID", "", "");
  replace("\n)", "\n)", "\n) ENGINE = InnoDB ROW_FORMAT = DYNAMIC", "\n)");
  boost::replace_all(text, "CREATE TABLE", "CREATE TABLE IF NOT EXISTS");
  boost::replace_all(text, default_table_prefix, dialect.table_prefix());
  return text;
}

std::vector<std::string> schema_statements(const Dialect& dialect) {
  std::vector<std::string> statements;
  for (std::string_view file : schema::embedded::all) {
    for (std::size_t end = 0; (end = file.find(";\n")) != std::string_view::npos;
         file.remove_prefix(end + 2)) {
      const auto start = file.find_first_not_of('\n');
      statements.push_back(translate(std::string(file.substr(start, end - start)), dialect));
    }
  }
  // Last, since on MySQL each statement commits by itself and a migration may be cut short.
  statements.push_back(
      fmt::format("INSERT INTO {} (version) VALUES ({})", dialect.own("schema"), schema_version));
  return statements;
}

// MySQL has no CREATE INDEX IF NOT EXISTS.
bool creates_existing_index(Connection& connection, std::string_view statement) {
  constexpr std::string_view words = "CREATE INDEX ";
  const auto start = statement.find(words);
  if (connection.dialect().engine() != Engine::mysql || start == std::string_view::npos) return false;
  statement.remove_prefix(start + words.size());
  bool exists = false;
  connection.run(fmt::format("SELECT 1 FROM information_schema.statistics "
                             "WHERE table_schema = DATABASE() AND index_name = '{}'",
                             statement.substr(0, statement.find(' '))),
                 [&](Row) { exists = true; });
  return exists;
}

// Makes others that are migrating these tables wait: until COMMIT, or on MySQL until its lock is released.
void exclude_other_migrations(Connection& connection) {
  constexpr std::chrono::seconds minute(60);
  connection.begin({.lock_wait = minute, .idle = minute});
  const Dialect& dialect = connection.dialect();
  const bool is_usual = dialect.table_prefix() == default_table_prefix;
  const std::string name = dialect.text(is_usual ? "hotrow." : dialect.table_prefix() + ".");
  if (dialect.engine() == Engine::postgres)
    connection.run(
        fmt::format("SELECT pg_advisory_xact_lock({})", is_usual ? "7411" : "7411, hashtext(" + name + ")"));
  if (dialect.engine() != Engine::mysql) return;
  connection.run(fmt::format("SELECT GET_LOCK(LEFT(CONCAT({}, DATABASE()), 64), 60)", name), [](Row row) {
    if (!row.truth(0))
      throw Failure(Failure::Kind::conflict, "another instance has been migrating for a minute");
  });
}

}  // namespace

std::vector<std::string> own_tables(const Dialect& dialect) {
  constexpr std::string_view words = "CREATE TABLE hotrow_";
  std::vector<std::string> names;
  for (std::string_view file : schema::embedded::all) {
    for (std::size_t start = 0; (start = file.find(words)) != std::string_view::npos;) {
      file.remove_prefix(start + words.size());
      names.push_back(dialect.own(file.substr(0, file.find(' '))));
    }
  }
  return names;
}

int stored_schema_version(Connection& connection) {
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

void migrate(Connection& connection) try {
  if (stored_schema_version(connection) == schema_version) return;
  exclude_other_migrations(connection);
  if (stored_schema_version(connection) < schema_version) {
    for (std::string& statement : schema_statements(connection.dialect())) {
      if (!creates_existing_index(connection, statement)) connection.run(std::move(statement));
    }
  }
  connection.commit();
  if (connection.dialect().engine() == Engine::mysql) connection.run("DO RELEASE_ALL_LOCKS()");
} catch (const Failure& failure) {
  Setting("database.url")
      .refuse(
          fmt::format("cannot create hotrow's tables: {}", failure.what()),
          "let this user create tables, or have the output of `hotrow migrate --print` run by one who can");
}

void require_migrated(Connection& connection) {
  if (stored_schema_version(connection) == schema_version) return;
  Setting("database.migrate")
      .refuse("hotrow's own tables are missing or out of date", "run `hotrow migrate`");
}

std::string migration_script(const Dialect& dialect) {
  std::string script;
  for (const std::string& statement : schema_statements(dialect)) script += statement + ";\n\n";
  script.pop_back();
  return script;
}

}  // namespace hotrow::sql
