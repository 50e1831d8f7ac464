#include "sql/user_sql.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "sql/tokens.hpp"

namespace hotrow::sql {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_quoted_name(std::string_view token) { return token.starts_with('"') || token.starts_with('`'); }

std::string to_word(std::string_view token) {
  return boost::to_lower_copy(boost::trim_copy_if(std::string(token), boost::is_any_of("\"`")),
                              std::locale::classic());
}

bool is_placeholder(Tokens tokens, std::size_t at) {
  return tokens[at] == ":" && at + 1 < tokens.size() && is_word(tokens[at + 1]) &&
         (at == 0 || tokens[at - 1] != ":");
}

// `rest` follows the name of a table.
bool starts_with_alias(Tokens rest, Engine engine) {
  constexpr auto keywords = std::to_array<std::string_view>(
      {"cross",         "except", "full",    "group", "having", "inner",     "intersect", "join",
       "left",          "limit",  "natural", "on",    "order",  "returning", "right",     "set",
       "straight_join", "union",  "using",   "when",  "where",  "window"});
  const auto next =
      std::ranges::find_if_not(rest, [&](std::string_view token) { return is_blank(token, engine); });
  if (next == rest.end()) return false;
  return is_quoted_name(*next) || (is_word(*next) && std::ranges::count(keywords, to_word(*next)) == 0);
}

}  // namespace

UserSql::UserSql(Engine engine, Setting setting, std::string_view text,
                 const std::vector<std::string_view>& known)
    : setting_(std::move(setting)), pieces_(1) {
  const std::vector<std::string_view> tokens = split(engine, text);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (!is_placeholder(tokens, at)) {
      pieces_.back().text += tokens[at];
      if (is_word(tokens[at]) || is_quoted_name(tokens[at])) words_.push_back(to_word(tokens[at]));
      continue;
    }
    const std::string placeholder = ':' + std::string(tokens[++at]);
    if (std::ranges::count(known, placeholder) == 0)
      setting_.refuse(fmt::format("\"{}\" stands for nothing here", placeholder),
                      fmt::format("use {}", fmt::join(known, " or ")));
    pieces_.back().placeholder = placeholder;
    pieces_.back().has_alias = starts_with_alias(Tokens(tokens).subspan(at + 1), engine);
    pieces_.emplace_back();
  }
  pieces_.back().text += '\n';  // which ends a comment
}

// Without a semicolon at the end.
std::vector<std::string_view> UserSql::split(Engine engine, std::string_view text) const try {
  if (auto error = check_text("the statement", text, text.size())) throw Exception(*std::move(error));
  std::vector<std::string_view> tokens;
  for (bool has_ended = false; !text.empty();) {
    const std::string_view token = next_token(text, engine);
    text.remove_prefix(token.size());
    if (has_ended && !is_blank(token, engine))
      setting_.refuse("it has more than one statement",
                      "remove the semicolon, or give `write` a list of statements");
    has_ended = has_ended || token == ";";
    if (!has_ended) tokens.push_back(token);
  }
  return tokens;
} catch (const Exception& unreadable) {
  setting_.refuse(unreadable.what(), "correct the SQL");
}

bool UserSql::has(std::string_view placeholder) const {
  return std::ranges::count(pieces_, placeholder, &Piece::placeholder) > 0;
}

// The spaces keep a value apart from a word or a quote beside it.
std::string UserSql::with(const Fill& fill) const {
  std::string text;
  for (const Piece& piece : pieces_) {
    text += piece.text;
    if (!piece.placeholder.empty()) text.append(" ").append(fill.at(piece.placeholder)).append(" ");
  }
  return text;
}

std::string UserSql::with_tables(const Fill& fill) const {
  std::string text;
  for (const Piece& piece : pieces_) {
    text += piece.text;
    if (piece.placeholder.empty()) continue;
    text.append(" (").append(fill.at(piece.placeholder)).append(") ");
    if (!piece.has_alias) text += fmt::format("AS hotrow_{} ", piece.placeholder.substr(1));
  }
  return text;
}

void UserSql::require_accepted(Connection& connection, std::string statement, const std::string& fix,
                               OnRow on_row) const try {
  connection.run(std::move(statement), std::move(on_row));
} catch (const Failure& failure) {
  if (failure.kind() != Failure::Kind::invalid && failure.kind() != Failure::Kind::rejected) throw;
  setting_.refuse(fmt::format("the database refuses this SQL: {}", failure.what()), fix);
}

}  // namespace hotrow::sql
