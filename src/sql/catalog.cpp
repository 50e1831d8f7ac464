// How each database describes its tables.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "sql/table.hpp"

namespace hotrow::sql {
namespace {

using Type = Column::Type;

// Each query takes the schema as {0}, which is NULL for the default one, and the table as {1}.
struct Catalog {
  std::string_view tables;       // name
  std::string_view table;        // schema to name it by, name, transactional, without rowid, unlogged, schema
                                 // unless the default, has triggers, schema
  std::string_view columns;      // name, type, kind, nullable, has default, auto-updated, charset, collation,
                                 // generated, auto-increment
  std::string_view unique_keys;  // index, column or NULL for a part that is not a whole column, partial
};

constexpr Catalog sqlite_catalog{
    .tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY name",
    .table = R"(SELECT {0}, name, 1, wr, 0, NULL,
                  EXISTS (SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = {1} COLLATE NOCASE), schema
                FROM pragma_table_list
                WHERE type = 'table' AND schema = COALESCE({0}, 'main') AND name = {1} COLLATE NOCASE)",
    .columns = R"(SELECT name, type,
                    CASE WHEN type LIKE '%INT%' THEN 'integer'
                         WHEN type LIKE '%CHAR%' OR type LIKE '%CLOB%' OR type LIKE '%TEXT%' THEN 'text'
                         WHEN type LIKE 'BLOB%' OR type LIKE 'BINARY%' THEN 'binary_uuid'
                         WHEN type LIKE 'DATE%' OR type LIKE 'TIMESTAMP%' THEN 'local_time'
                         WHEN type LIKE 'BOOL%' THEN 'boolean'
                         WHEN lower(type) IN ('uuid', 'json') THEN lower(type)
                         WHEN upper(substr(type, 1, 3)) IN ('DEC', 'NUM', 'REA', 'FLO', 'DOU') THEN 'decimal' END,
                    NOT "notnull", dflt_value IS NOT NULL OR hidden > 0 OR (pk = 1 AND type LIKE 'INTEGER'),
                    0, NULL, NULL, hidden > 1, 0
                  FROM pragma_table_xinfo({1}) ORDER BY cid)",
    .unique_keys = R"(SELECT '', name, 0 FROM pragma_table_info({1}) WHERE pk > 0
                      UNION ALL
                      SELECT i.name, c.name, i.partial FROM pragma_index_list({1}) i, pragma_index_info(i.name) c
                      WHERE i."unique" AND i.origin <> 'pk')",
};

constexpr Catalog mysql_catalog{
    .tables = R"(SELECT table_name FROM information_schema.tables
                 WHERE table_schema = DATABASE() AND table_type <> 'VIEW' ORDER BY table_name)",
    .table =
        R"(SELECT {0}, t.table_name, e.transactions = 'YES', 0, 0, NULLIF(t.table_schema, DATABASE()), 0, t.table_schema
                FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
                WHERE t.table_schema = COALESCE({0}, DATABASE()) AND t.table_name = {1})",
    .columns = R"(SELECT column_name, column_type,
                    CASE WHEN data_type LIKE '%int' AND data_type NOT LIKE '%point' THEN 'integer'
                         WHEN data_type = 'decimal' AND numeric_scale = 0 THEN 'integer'
                         WHEN data_type IN ('decimal', 'float', 'double') THEN 'decimal'
                         WHEN column_type = 'bit(1)' THEN 'boolean'
                         WHEN column_type IN ('binary(16)', 'varbinary(16)') THEN 'binary_uuid'
                         WHEN data_type = 'timestamp' THEN 'instant'
                         WHEN data_type IN ('datetime', 'date') THEN 'local_time'
                         WHEN data_type IN ('uuid', 'json') THEN data_type
                         WHEN character_set_name IS NOT NULL OR data_type = 'varbinary' THEN 'text' END,
                    is_nullable = 'YES',
                    column_default IS NOT NULL OR extra LIKE '%auto_increment%' OR extra LIKE '%generated%'
                      OR data_type = 'enum',
                    extra LIKE '%on update%', character_set_name, collation_name,
                    extra LIKE '%virtual generated%' OR extra LIKE '%stored generated%',
                    extra LIKE '%auto_increment%'
                  FROM information_schema.columns
                  WHERE table_schema = COALESCE({0}, DATABASE()) AND table_name = {1} ORDER BY ordinal_position)",
    .unique_keys = R"(SELECT index_name, column_name, 0 FROM information_schema.statistics
                      WHERE table_schema = COALESCE({0}, DATABASE()) AND table_name = {1} AND non_unique = 0
                      ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index)",
};

constexpr Catalog postgres_catalog{
    .tables = R"(SELECT relname FROM pg_class
                 WHERE relkind IN ('r', 'p') AND NOT relispartition AND pg_table_is_visible(oid)
                   AND relnamespace <> 'pg_catalog'::regnamespace ORDER BY relname)",
    // The exact name, or else the one that it folds to when it is written without quotes.
    .table = R"(SELECT CASE WHEN {0} IS NOT NULL THEN n.nspname END, c.relname, 1, 0, c.relpersistence = 'u',
                  CASE WHEN NOT pg_table_is_visible(c.oid) THEN n.nspname END,
                  EXISTS (SELECT 1 FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal), n.nspname
                FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                WHERE c.relkind IN ('r', 'p') AND c.relname IN ({1}, lower({1}))
                  AND COALESCE(n.nspname IN ({0}, lower({0})), pg_table_is_visible(c.oid))
                ORDER BY c.relname = {1} DESC LIMIT 1)",
    .columns = R"(SELECT a.attname, format_type(t.oid, -1),
                    CASE WHEN t.typname IN ('int2', 'int4', 'int8') THEN 'integer'
                         WHEN t.typname = 'numeric' AND a.atttypmod & 65535 = 4 THEN 'integer'
                         WHEN t.typname IN ('numeric', 'float4', 'float8') THEN 'decimal'
                         WHEN t.typname = 'bool' THEN 'boolean'
                         WHEN t.typname = 'bytea' THEN 'binary_uuid'
                         WHEN t.typname = 'timestamptz' THEN 'instant'
                         WHEN t.typname IN ('timestamp', 'date') THEN 'local_time'
                         WHEN t.typname IN ('uuid', 'json', 'jsonb') THEN left(t.typname, 4)
                         WHEN t.typcategory IN ('S', 'E') THEN 'text' END,
                    NOT a.attnotnull, a.atthasdef OR a.attidentity <> '', 0, NULL,
                    (SELECT collnamespace::regnamespace || '.' || quote_ident(collname) FROM pg_collation
                     WHERE oid = a.attcollation AND NOT collisdeterministic),
                    a.attgenerated <> '', 0
                  FROM pg_attribute a JOIN pg_type own ON own.oid = a.atttypid
                    JOIN pg_type t ON t.oid = COALESCE(NULLIF(own.typbasetype, 0), own.oid)
                  WHERE a.attrelid = concat_ws('.', quote_ident({0}), quote_ident({1}))::regclass
                    AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum)",
    .unique_keys = R"(SELECT i.indexrelid::regclass, a.attname, i.indpred IS NOT NULL
                      FROM pg_index i CROSS JOIN unnest(i.indkey) WITH ORDINALITY k (attnum, place)
                        LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
                      WHERE i.indrelid = concat_ws('.', quote_ident({0}), quote_ident({1}))::regclass
                        AND i.indisunique AND i.indisvalid AND k.place <= i.indnkeyatts
                      ORDER BY i.indisprimary DESC, i.indexrelid, k.place)",
};

const Catalog& catalog_of(const Dialect& dialect) {
  if (dialect.engine() == Engine::sqlite) return sqlite_catalog;
  return dialect.engine() == Engine::mysql ? mysql_catalog : postgres_catalog;
}

Type to_type(std::string_view kind) {
  constexpr std::array<std::string_view, static_cast<std::size_t>(Type::other)> kinds{
      "integer", "decimal", "boolean", "text", "uuid", "binary_uuid", "instant", "local_time", "json"};
  return static_cast<Type>(std::ranges::find(kinds, kind) - kinds.begin());
}

Column to_column(const Dialect& dialect, Row row) {
  return {
      .name = row.text(0),
      .quoted = dialect.name(row.text(0)),
      .type = to_type(row.text(2)),
      .declared = row.text(1),
      .is_unsigned = dialect.engine() == Engine::mysql && row.text(1).find("unsigned") != std::string::npos,
      .nullable = row.truth(3),
      .has_default = row.truth(4),
      .generated = row.truth(8),
      .auto_increment = row.truth(9),
      .auto_updated = row.truth(5),
      .loosely_typed = dialect.engine() == Engine::sqlite,
      .charset = row.text(6),
      .collation = row.text(7)};
}

std::optional<Table> describe_in(Connection& connection, std::optional<std::string> schema,
                                 const std::string& name) {
  const Dialect& dialect = connection.dialect();
  const Catalog& catalog = catalog_of(dialect);
  Table table{.name = name};
  const auto ask = [&](std::string_view query, OnRow on_row) {
    connection.run(
        fmt::format(fmt::runtime(query), schema ? dialect.text(*schema) : "NULL", dialect.text(table.name)),
        std::move(on_row));
  };
  ask(catalog.table, [&](Row row) {
    schema = row[0];
    table.name = row.text(1);
    table.quoted = (schema ? dialect.name(*schema) + "." : "") + dialect.name(table.name);
    table.identity = row[5] ? row.text(5) + '.' + table.name : table.name;
    table.transactional = row.truth(2);
    table.schema = row.text(7);
    table.has_triggers = row.truth(6);
    table.without_rowid = row.truth(3);
    table.unlogged = row.truth(4);
  });
  if (table.quoted.empty()) return std::nullopt;
  ask(catalog.columns, [&](Row row) { table.columns.push_back(to_column(dialect, row)); });
  ask(catalog.unique_keys, [&](Row row) {
    auto& keys = row.truth(2) ? table.partial_keys : table.unique_keys;
    if (keys.empty() || keys.back().index != row[0]) keys.push_back({.index = row.text(0)});
    keys.back().columns.push_back(row.text(1));
  });
  for (auto* keys : {&table.unique_keys, &table.partial_keys})
    std::erase_if(*keys, [](const UniqueKey& key) { return std::ranges::count(key.columns, "") > 0; });
  if (dialect.engine() == Engine::sqlite) sample_time_forms(connection, table);
  return table;
}

// A row passes if any permissive policy allows it, and every restrictive one. The role 0 is PUBLIC.
std::string passes_every_row(const std::string& relation, char command) {
  return fmt::format(
      R"((SELECT COALESCE(bool_or(polpermissive AND is_open) AND bool_and(polpermissive OR is_open), FALSE)
          FROM pg_policy, COALESCE(pg_get_expr(polqual, polrelid) = 'true', NOT polpermissive) AS is_open
          WHERE polrelid = {} AND polcmd IN ('*', '{}') AND EXISTS (
            SELECT 1 FROM unnest(polroles) AS role
            WHERE CASE role WHEN 0 THEN TRUE ELSE pg_has_role(role, 'USAGE') END)))",
      relation, command);
}

}  // namespace

std::vector<std::string> list_tables(Connection& connection) {
  std::vector<std::string> names;
  connection.run(std::string(catalog_of(connection.dialect()).tables),
                 [&](Row row) { names.push_back(row.text(0)); });
  return names;
}

std::optional<Table> describe(Connection& connection, const std::string& name) {
  auto table = describe_in(connection, std::nullopt, name);
  const auto dot = name.find('.');
  if (!table && dot != std::string::npos)
    table = describe_in(connection, name.substr(0, dot), name.substr(dot + 1));
  if (table) table->configured_name = name;
  return table;
}

std::string may_hide_rows(const Dialect& dialect, const Table& table, Access access) {
  const std::string relation = dialect.text(table.quoted) + "::regclass";
  return fmt::format(
      "(row_security_active({}) AND NOT ({} AND {}))", relation, passes_every_row(relation, 'r'),
      access == Access::read ? "TRUE" : passes_every_row(relation, access == Access::remove ? 'd' : 'w'));
}

}  // namespace hotrow::sql
