#include "sql/dialect.hpp"

#include <fmt/core.h>

namespace hotrow::sql {
namespace {

// Appends `text` between `quote`s, with the quote and `escape` written twice wherever it has them.
void enclose(std::string& out, std::string_view text, char quote, char escape) {
  out += quote;
  if (text.find(quote) == std::string_view::npos && text.find(escape) == std::string_view::npos) {
    out += text;
  } else {
    for (const char c : text) {
      if (c == quote || c == escape) out += c;
      out += c;
    }
  }
  out += quote;
}

}  // namespace

std::string Dialect::own(std::string_view table) const {
  return fmt::format("{}{}{}{}", own_schema_, own_schema_.empty() ? "" : ".", table_prefix_, table);
}

std::string Dialect::name(std::string_view identifier) const {
  const char quote = engine_ == Engine::mysql ? '`' : '"';
  std::string quoted;
  enclose(quoted, identifier, quote, quote);
  return quoted;
}

std::string Dialect::text(std::string_view value) const {
  std::string literal;
  literal.reserve(value.size() + 2);
  append_text(literal, value);
  return literal;
}

void Dialect::append_text(std::string& out, std::string_view value) const {
  const bool has_escapes = engine_ != Engine::sqlite && value.find('\\') != std::string_view::npos;
  // E'' reads backslashes the same way whatever standard_conforming_strings says.
  if (has_escapes && engine_ == Engine::postgres) out += 'E';
  enclose(out, value, '\'', has_escapes ? '\\' : '\'');
}

std::string Dialect::texts(std::span<const std::string> values) const {
  std::string list;
  for (const std::string& value : values) append_text(list.append(list.empty() ? "" : ", "), value);
  return list;
}

std::string Dialect::now_ms() const {
  if (!has_test_clock_) return std::string(server_ms());
  return fmt::format("({} + (SELECT COALESCE(MAX(offset_ms), 0) FROM {}))", server_ms(), own("mode"));
}

std::string_view Dialect::server_ms() const {
  switch (engine_) {
    case Engine::sqlite: return "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)";
    case Engine::mysql: return "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)";
    case Engine::postgres: return "CAST(date_part('epoch', statement_timestamp()) * 1000 AS BIGINT)";
  }
  return {};
}

std::string Dialect::lock(Lock how) const {
  if (how == Lock::none || engine_ == Engine::sqlite) return {};
  // NO KEY lets callers insert rows whose foreign keys point at ours.
  return fmt::format(" FOR {}UPDATE{}", engine_ == Engine::postgres ? "NO KEY " : "",
                     how == Lock::skip ? " SKIP LOCKED" : "");
}

std::string Dialect::on_conflict(std::string_view key, std::string_view overwritten) const {
  const bool mysql = engine_ == Engine::mysql;
  if (overwritten.empty()) {
    return mysql ? fmt::format(" ON DUPLICATE KEY UPDATE {0} = {0}", key.substr(0, key.find(',')))
                 : fmt::format(" ON CONFLICT ({}) DO NOTHING", key);
  }
  std::string clause =
      mysql ? " ON DUPLICATE KEY UPDATE " : fmt::format(" ON CONFLICT ({}) DO UPDATE SET ", key);
  while (true) {
    const auto comma = overwritten.find(", ");
    const auto column = overwritten.substr(0, comma);
    clause += mysql ? fmt::format("{0} = VALUES({0})", column) : fmt::format("{0} = excluded.{0}", column);
    if (comma == std::string_view::npos) return clause;
    overwritten.remove_prefix(comma + 2);
    clause += ", ";
  }
}

}  // namespace hotrow::sql
