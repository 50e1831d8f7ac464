#include "sql/schema/step.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/core.h>

#include "base/assert.hpp"

// The files hold statements of these forms, each ended by a semicolon and a line break:
//
//   CREATE TABLE table (...)                  ALTER TABLE table ADD COLUMN column ...
//   CREATE INDEX index ON table (...)         ALTER TABLE table RENAME COLUMN old TO new
//
// Any other statement must be harmless to repeat, since MySQL commits each by itself. These types are all
// compared byte for byte: NAME_TEXT (80 ASCII characters), ID_TEXT (255 bytes), KEY_TEXT (1,024 bytes) and
// LONG_TEXT.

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
  replace("CREATE INDEX", "CREATE INDEX IF NOT EXISTS", "CREATE INDEX", "CREATE INDEX IF NOT EXISTS");
  boost::replace_all(text, "CREATE TABLE", "CREATE TABLE IF NOT EXISTS");
  boost::replace_all(text, default_table_prefix, dialect.own(""));
  // An index is always in its table's schema, and must not name it.
  if (text.starts_with("CREATE INDEX")) boost::replace_first(text, dialect.own(""), dialect.table_prefix());
  return text;
}

// `name` is as the files have it.
std::string unqualified(const Dialect& dialect, std::string_view name) {
  return dialect.table_prefix() + std::string(name.substr(std::string_view(default_table_prefix).size()));
}

// The condition that one of MySQL's catalog views lists something of a table of ours.
std::string mysql_lists(const Dialect& dialect, std::string_view view, std::string_view table,
                        std::string_view condition) {
  return fmt::format(
      "EXISTS (SELECT 1 FROM information_schema.{} WHERE table_schema = {} AND table_name = '{}' AND {})",
      view, dialect.own_schema().empty() ? "DATABASE()" : dialect.text(dialect.own_schema()),
      unqualified(dialect, table), condition);
}

std::string has_column(const Dialect& dialect, const std::string& table, const std::string& column) {
  if (dialect.engine() == Engine::mysql)
    return mysql_lists(dialect, "columns", table, fmt::format("column_name = '{}'", column));
  return fmt::format(
      fmt::runtime(
          dialect.engine() == Engine::sqlite
              ? "EXISTS (SELECT 1 FROM pragma_table_info('{}') WHERE name = '{}')"
              : "EXISTS (SELECT 1 FROM pg_attribute WHERE attrelid = '{}'::regclass AND attname = '{}')"),
      translate(table, dialect), column);
}

std::vector<std::string> words_in(std::string_view statement) {
  std::vector<std::string> words;
  return boost::split(words, statement, boost::is_space(), boost::token_compress_on);
}

std::string done_condition(const Dialect& dialect, std::string_view statement) {
  const std::vector<std::string> words = words_in(statement);
  if (statement.starts_with("ALTER TABLE"))
    return has_column(dialect, words.at(2), words.at(3) == "RENAME" ? words.at(7) : words.at(5));
  if (!statement.starts_with("CREATE INDEX") || dialect.engine() != Engine::mysql) return {};
  return mysql_lists(dialect, "statistics", words.at(4),
                     fmt::format("index_name = '{}'", unqualified(dialect, words.at(2))));
}

// The statements as they are written, of the files whose names start with `prefix`.
std::vector<StepStatement> read_files(const Schema& schema, std::string_view prefix) {
  std::vector<StepStatement> statements;
  for (const auto& [name, text] : schema.files) {
    if (!name.starts_with(prefix)) continue;
    std::string_view rest = text;
    StepStatement next;
    while (!rest.empty()) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
      if (line.starts_with("--")) {
        next.comment.append(line) += '\n';
      } else if (line.ends_with(';')) {
        next.text += line.substr(0, line.size() - 1);
        statements.push_back(std::exchange(next, {}));
      } else if (!line.empty()) {
        next.text.append(line) += '\n';
      }
    }
    HOTROW_ASSERT(next.text.empty());  // or the last statement lacks its semicolon
  }
  return statements;
}

}  // namespace

void Schema::add(const Schema& other) {
  for (const auto& file : other.files) {
    const bool is_new = files.insert(file).second;
    HOTROW_ASSERT(is_new);
  }
  name_columns.insert(name_columns.end(), other.name_columns.begin(), other.name_columns.end());
  application_tables.insert(other.application_tables.begin(), other.application_tables.end());
}

Schema::Files migration_files(std::span<const std::string_view> names,
                              std::span<const std::string_view> texts) {
  HOTROW_ASSERT(names.size() == texts.size());
  Schema::Files files;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].starts_with("format") && names[i].ends_with(".sql")) files.emplace(names[i], texts[i]);
  }
  return files;
}

std::vector<StepStatement> migration_step(const Dialect& dialect, const Schema& schema, int number) {
  std::vector<StepStatement> statements = read_files(schema, fmt::format("format{}_", number));
  for (StepStatement& statement : statements) {
    statement.is_done = done_condition(dialect, statement.text);
    statement.text = translate(std::move(statement.text), dialect);
  }
  return statements;
}

std::string with_guard(const Dialect& dialect, const StepStatement& statement) {
  if (statement.is_done.empty() || dialect.engine() == Engine::sqlite) return statement.text;
  if (dialect.engine() == Engine::postgres)
    return fmt::format("DO $$ BEGIN IF NOT {} THEN\n  {}; END IF; END $$", statement.is_done, statement.text);
  return fmt::format("SET @step = IF({}, 'DO 0',\n  {});\nPREPARE step FROM @step;\nEXECUTE step",
                     statement.is_done, dialect.text(statement.text));
}

std::vector<std::string> own_tables(const Dialect& dialect, const Schema& schema) {
  std::vector<std::string> names;
  for (const StepStatement& statement : read_files(schema, "")) {
    if (statement.text.starts_with("CREATE TABLE"))
      names.push_back(translate(words_in(statement.text).at(2), dialect));
  }
  return names;
}

}  // namespace hotrow::sql
