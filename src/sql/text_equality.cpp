#include "sql/text_equality.hpp"

#include <fmt/core.h>

#include "base/key.hpp"
#include "base/text.hpp"
#include "sql/values_table.hpp"

namespace hotrow::sql {
namespace {

// Spaces at the end are cut only if the collation ignores them.
std::string mysql_key(const Column& column) {
  if (column.charset.empty()) return {};
  const std::string text =
      fmt::format("CONVERT(asked_text USING {}) COLLATE {}", column.charset, column.collation);
  return fmt::format("HEX(WEIGHT_STRING(IF({0} = RTRIM({0}) OR {1}, RTRIM({0}), {0})))", text,
                     column.declared.starts_with("char") ? "TRUE" : "FALSE");
}

// Under a collation that is not deterministic, the hash is that of the sort key.
std::string postgres_key(const Column& column) {
  if (!column.collation.empty())
    return fmt::format("hashtextextended(asked_text COLLATE {}, 0)", column.collation);
  if (column.declared.ends_with("citext")) return "lower(asked_text)";
  return column.declared == "bpchar" ? "rtrim(asked_text)" : "";
}

// SQLite's catalog lacks the collation, but a UNION compares by that of its first column.
std::string sqlite_key(Connection& connection, const Table& table, const Column& column) {
  const auto equals_a = [&](std::string_view text) {
    std::int64_t distinct = 0;
    connection.run(
        fmt::format("SELECT COUNT(*) FROM (SELECT {} FROM {} WHERE 0 UNION SELECT 'a' UNION SELECT '{}')",
                    column.quoted, table.quoted, text),
        [&](Row row) { distinct = row.integer(0); });
    return distinct == 1;
  };
  if (equals_a("A")) return "lower(asked_text)";
  return equals_a("a ") ? "rtrim(asked_text)" : "";
}

std::optional<std::string> canonical_integer(const std::string& text) {
  if (const auto number = parse_integer<std::int64_t>(text)) return std::to_string(*number);
  if (const auto number = parse_integer<std::uint64_t>(text)) return std::to_string(*number);
  return std::nullopt;
}

}  // namespace

TextEquality::TextEquality(Connection& connection, const Table& table, Column column)
    : dialect_(connection.dialect()), column_(std::move(column)) {
  if (column_.type != Column::Type::text) return;
  switch (dialect_.engine()) {
    case Engine::mysql: expression_ = mysql_key(column_); break;
    case Engine::postgres: expression_ = postgres_key(column_); break;
    case Engine::sqlite: expression_ = sqlite_key(connection, table, column_); break;
  }
}

std::string TextEquality::rule() const {
  if (!expression_.empty()) return column_.collation.empty() ? expression_ : column_.collation;
  if (column_.is_number()) return "number";
  return column_.type == Column::Type::uuid || column_.type == Column::Type::binary_uuid ? "uuid" : "exact";
}

std::string TextEquality::key_without_asking(const std::string& text) const {
  if (column_.is_number()) return canonical_integer(text).value_or(text);
  return rule() == "uuid" ? canonical_uuid(text).value_or(text) : text;
}

void TextEquality::select_keys(Pipeline& pipeline, std::span<const std::string> texts, Keys& keys) const {
  ValuesTable given(dialect_, {"asked_place", "asked_text"});
  std::vector<std::string*> asked;
  for (const std::string& text : texts) {
    const auto [key, is_new] = keys.try_emplace(text, key_without_asking(text));
    if (!is_new || expression_.empty()) continue;
    given.add({std::to_string(asked.size()), dialect_.text(text)});
    asked.push_back(&key->second);
  }
  if (given.empty()) return;
  pipeline.add(given.select("asked_place, " + expression_),
               [asked = std::move(asked)](Row row) { *asked.at(row.integer(0)) = digest_of(row.text(1)); });
}

void TextEquality::require_fit(const std::string& text) const {
  if (column_.type != Column::Type::integer || canonical_integer(text)) return;
  throw Failure(Failure::Kind::rejected, fmt::format("column {} takes only an integer", column_.name));
}

}  // namespace hotrow::sql
