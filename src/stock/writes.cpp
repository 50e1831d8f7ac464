#include "stock/writes.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "base/time.hpp"
#include "base/units.hpp"
#include "sql/values_table.hpp"

namespace hotrow::stock {
namespace {

std::string cast(const std::string& name, std::string_view type) {
  return fmt::format("CAST({} AS {})", name, type);
}

std::string collated(const std::string& name, const sql::Column& like) {
  return fmt::format("CONVERT({} USING {}) COLLATE {}", name, like.charset, like.collation);
}

std::string typed_key(sql::Engine engine, const std::string& name, const sql::Column& column) {
  if (engine == sql::Engine::postgres) return cast(name, column.declared);
  if (engine == sql::Engine::sqlite) return name;
  if (column.is_date()) return cast(name, "DATE");
  return column.charset.empty() ? name : collated(name, column);
}

// MySQL compares two columns only if their collations agree, and an application's tables mostly share theirs.
sql::Column usual_text(sql::Connection& connection, const sql::Table& table) {
  sql::Column usual{.charset = "utf8mb4"};
  if (connection.dialect().engine() != sql::Engine::mysql) return usual;
  connection.run(
      fmt::format("SELECT IF(table_collation LIKE 'utf8mb4%', table_collation, @@collation_connection) "
                  "FROM information_schema.tables WHERE table_schema = {} AND table_name = {}",
                  connection.dialect().text(table.schema), connection.dialect().text(table.name)),
      [&](sql::Row row) { usual.collation = row.text(0); });
  return usual;
}

void require_data_statement(const sql::UserSql& statement) {
  constexpr auto verbs =
      std::to_array<std::string_view>({"delete", "insert", "merge", "replace", "select", "update", "with"});
  if (!statement.words().empty() && std::ranges::count(verbs, statement.words().front()) > 0) return;
  statement.setting().refuse("it is not a statement that changes rows",
                             "start it with INSERT, UPDATE, DELETE or WITH");
}

}  // namespace

Writes::Writes(sql::Connection& connection, const sql::SourceTable& table, const Setting& setting,
               const std::vector<std::string>& statements)
    : dialect_(connection.dialect()) {
  const sql::Engine engine = dialect_.engine();
  const bool is_postgres = engine == sql::Engine::postgres;
  const bool is_mysql = engine == sql::Engine::mysql;
  const sql::Column text = usual_text(connection, table.table());
  const auto number = [&](const std::string& name) {
    return Column{name, is_postgres ? cast(name, "BIGINT") : name};
  };
  const auto word = [&](const std::string& name) {
    return Column{name, is_mysql ? collated(name, text) : cast(name, "TEXT")};
  };

  for (const sql::Column& key : table.key_columns()) {
    const std::string name =
        table.key_columns().size() == 1 ? "row_key" : fmt::format("row_key_{}", row_columns_.size() + 1);
    row_columns_.push_back({name, typed_key(engine, name, key)});
  }
  for (const char* name : {"held", "sold", "taken"}) row_columns_.push_back(number(name));
  line_columns_ = row_columns_;
  row_columns_.push_back({"stocked", is_postgres ? cast("stocked", "NUMERIC") : "stocked"});
  line_columns_.insert(line_columns_.end(), {word("id"), word("user_id"), number("quantity"), word("state")});
  line_columns_.push_back({"expires_at", is_postgres ? cast("expires_at", "TIMESTAMPTZ")
                                         : is_mysql  ? cast("expires_at", "DATETIME(3)")
                                                     : "expires_at"});
  // MariaDB's JSON is text, and only MySQL reads these comments.
  line_columns_.push_back({"data", is_postgres ? cast("data", "JSONB")
                                   : is_mysql
                                       ? "/*!80019 CAST(*/ " + collated("data", text) + " /*!80019 AS JSON)*/"
                                       : "data"});

  for (const std::string& statement : statements) {
    const sql::UserSql& sql = statements_.emplace_back(engine, setting, statement,
                                                       std::vector<std::string_view>{":lines", ":rows"});
    require_data_statement(sql);
    sql.require_accepted(connection, "EXPLAIN " + sql.with_tables(tables_of(table, {}, true)),
                         fmt::format("correct statement {}", statements_.size()));
  }
  if (is_mysql) require_transactional_tables(connection);
}

// A batch that is split or refused must be able to take its writes back.
void Writes::require_transactional_tables(sql::Connection& connection) const {
  connection.run(
      "SELECT table_name, engine FROM information_schema.tables WHERE table_schema = DATABASE() AND "
      "engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'NO')",
      [&](sql::Row row) {
        if (!mentions(row.text(0))) return;
        statements_.front().setting().refuse(
            fmt::format("table \"{}\" is {}, which has no transactions", row.text(0), row.text(1)),
            fmt::format("run ALTER TABLE {} ENGINE = InnoDB", row.text(0)));
      });
}

bool Writes::mentions(const std::string& name) const {
  const std::string word = boost::to_lower_copy(name, std::locale::classic());
  return std::ranges::any_of(statements_, [&](const sql::UserSql& statement) {
    return std::ranges::count(statement.words(), word) > 0;
  });
}

void Writes::add_to(sql::Pipeline& pipeline, const sql::SourceTable& table,
                    const PoolState::Changes& changes) const {
  if (changes.rows.empty()) return;
  const sql::UserSql::Fill tables = tables_of(table, changes, false);
  for (const sql::UserSql& statement : statements_) pipeline.add(statement.with_tables(tables));
}

// Unless `all`, it leaves out a table that no statement reads.
sql::UserSql::Fill Writes::tables_of(const sql::SourceTable& table, const PoolState::Changes& changes,
                                     bool all) const {
  const auto is_read = [&](std::string_view name) {
    return all || std::ranges::any_of(statements_,
                                      [&](const sql::UserSql& statement) { return statement.has(name); });
  };
  const auto start = [&](const RowKey& row_key, std::int64_t held, std::int64_t sold) {
    Literals literals = table.key_literals(row_key);
    literals.insert(literals.end(),
                    {std::to_string(held), std::to_string(sold), std::to_string(held + sold)});
    return literals;
  };
  const auto text = [&](const std::optional<std::string>& value) {
    return value ? dialect_.text(*value) : "NULL";
  };
  const sql::Column time{.type = dialect_.engine() == sql::Engine::postgres ? sql::Column::Type::instant
                                                                            : sql::Column::Type::local_time};

  std::vector<Literals> rows;
  for (const auto& [row_key, change] : changes.rows) {
    if (is_read(":rows"))
      rows.emplace_back(start(row_key, change.held, change.sold)).push_back(to_string(change.stocked));
  }
  std::vector<Literals> lines;
  for (const auto& [entry, place, held, sold] :
       is_read(":lines") ? std::span(changes.lines) : std::span<const PoolState::LineChange>()) {
    const Entry::Item& line = entry->items[place];
    const Reservation::State state = shown_state(*entry);
    const bool has_deadline = state == Reservation::State::held || state == Reservation::State::expired;
    Literals& literals = lines.emplace_back(start(line.row_key, held, sold));
    literals.insert(literals.end(), {dialect_.text(entry->id), text(entry->user),
                                     std::to_string(line.quantity), dialect_.text(to_string(state)),
                                     has_deadline ? table.codec().literal(time, entry->time) : "NULL",
                                     text(entry->data_of(line))});
  }
  return {{":rows", table_of(row_columns_, rows)}, {":lines", table_of(line_columns_, lines)}};
}

std::string Writes::table_of(const std::vector<Column>& columns, const std::vector<Literals>& rows) const {
  std::vector<std::string> names;
  std::vector<std::string> selected;
  for (const auto& [name, typed] : columns) {
    names.push_back(name);
    selected.push_back(fmt::format("{} AS {}", typed, name));
  }
  sql::ValuesTable given(dialect_, names);
  for (const Literals& row : rows) given.add(row);
  if (rows.empty()) given.add(Literals(columns.size(), "NULL"));
  return given.select(fmt::to_string(fmt::join(selected, ", "))) + (rows.empty() ? " WHERE 1 = 0" : "");
}

}  // namespace hotrow::stock
