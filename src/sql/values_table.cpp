#include "sql/values_table.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <fmt/format.h>

namespace hotrow::sql {
namespace {

// A word, something quoted, or else one character. Dialect doubles a quote, which makes two tokens of it.
std::string_view first_token(std::string_view text) {
  if (text[0] == '\'' || text[0] == '"' || text[0] == '`')
    return text.substr(0, std::min(text.find(text[0], 1), text.size()) + 1);
  return text.substr(
      0, std::max<std::size_t>(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_"), 1));
}

}  // namespace

// A SELECT names the columns, and VALUES has the other rows: the one form that every database takes.
void ValuesTable::add(const std::vector<std::string>& literals) {
  if (rows_++ == 0) {
    first_ = literals;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      text_ += fmt::format("{}{} AS {}", i == 0 ? "SELECT " : ", ", literals[i], columns_[i]);
    }
    return;
  }
  text_ += rows_ == 2 ? " UNION ALL VALUES " : ",";
  // MySQL wants the word ROW and MariaDB refuses it, but only MySQL reads this comment.
  if (dialect_.engine() == Engine::mysql) text_ += "/*!80019 ROW*/";
  text_ += '(';
  for (const std::string& literal : literals) text_.append(literal) += ',';
  text_.back() = ')';
}

std::string ValuesTable::select(std::string_view expressions) const {
  return fmt::format("SELECT {} FROM {}", expressions, table());
}

std::string ValuesTable::select(std::string_view own_columns, std::string_view others_columns,
                                std::string_view other, std::string_view condition) const {
  if (rows_ > 1)
    return fmt::format("SELECT {}, {} FROM {}", own_columns, others_columns, join(other, condition));
  return fmt::format("SELECT {}, {} FROM {} WHERE {}", inlined(own_columns), others_columns, other,
                     inlined(condition));
}

std::string ValuesTable::look_up(std::string_view own_columns, std::string_view others_columns,
                                 std::string_view other, std::string_view condition) const {
  if (dialect_.engine() != Engine::postgres || rows_ == 1)
    return select(own_columns, others_columns, other, condition);
  return fmt::format("SELECT {}, found.* FROM {}, LATERAL (SELECT {} FROM {} WHERE {} LIMIT 1) AS found",
                     own_columns, table(), others_columns, other, condition);
}

std::string ValuesTable::update(std::string_view other, std::string_view assignments,
                                std::string_view condition) const {
  if (rows_ == 1)
    return fmt::format("UPDATE {} SET {} WHERE {}", other, inlined(assignments), inlined(condition));
  if (dialect_.engine() == Engine::mysql)
    return fmt::format("UPDATE {} SET {}", join(other, condition), assignments);
  return fmt::format("UPDATE {} SET {} FROM {} WHERE {}", other, assignments, table(), condition);
}

std::string ValuesTable::erase(std::string_view other, std::span<const std::string_view> columns) const {
  std::string condition;
  for (std::size_t i = 0; i < columns.size(); ++i)
    condition += fmt::format("{}{} = {}", i == 0 ? "" : " AND ", columns[i], columns_.at(i));
  if (rows_ == 1) return fmt::format("DELETE FROM {} WHERE {}", other, inlined(condition));
  if (dialect_.engine() == Engine::mysql)
    return fmt::format("DELETE {} FROM {}", other, join(other, condition));
  if (dialect_.engine() == Engine::postgres)
    return fmt::format("DELETE FROM {} USING {} WHERE {}", other, table(), condition);
  return fmt::format("DELETE FROM {} WHERE ({}) IN ({})", other, fmt::join(columns, ", "), select("*"));
}

std::string ValuesTable::table() const { return fmt::format("({}) AS hotrow_given", text_); }

std::string ValuesTable::join(std::string_view other, std::string_view condition) const {
  const Engine engine = dialect_.engine();
  const auto* words = engine == Engine::postgres ? "JOIN"
                      : engine == Engine::mysql  ? "STRAIGHT_JOIN"
                                                 : "CROSS JOIN";
  return fmt::format("{} {} {} ON {}", table(), words, other, condition);
}

void ValuesTable::prefer_lookups(Pipeline& pipeline) const {
  if (dialect_.engine() == Engine::postgres && rows_ > 1) pipeline.add("SET LOCAL random_page_cost = 1");
}

// In one pass, and past whatever is quoted, so that no user's text is searched for names.
std::string ValuesTable::inlined(std::string_view text) const {
  std::string out;
  while (!text.empty()) {
    const auto token = first_token(text);
    const auto column = std::ranges::find(columns_, token);
    out += column == columns_.end() ? token : first_[column - columns_.begin()];
    text.remove_prefix(token.size());
  }
  return out;
}

Insert::Insert(std::string_view into, std::string ending)
    : head_(fmt::format("INSERT INTO {} VALUES ", into)), ending_(std::move(ending)) {}

void Insert::row(std::string_view values) {
  if (statements_.empty() || statements_.back().size() > statement_bytes) {
    statements_.push_back(head_);
  } else {
    statements_.back() += ',';
  }
  statements_.back().append(1, '(').append(values).append(1, ')');
}

void Insert::add_to(Pipeline& pipeline) {
  for (std::string& statement : std::exchange(statements_, {})) pipeline.add(std::move(statement += ending_));
}

}  // namespace hotrow::sql
