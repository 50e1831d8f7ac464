#include "sql/given.hpp"

#include <fmt/format.h>

namespace hotrow::sql {

// A SELECT names the columns, and VALUES has the other rows: the one form that every database takes.
void Given::add(const std::vector<std::string>& literals) {
  if (rows_++ == 0) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      text_ += fmt::format("{}{} AS {}", i == 0 ? "SELECT " : ", ", literals[i], columns_[i]);
    }
    return;
  }
  text_ += rows_ == 2 ? " UNION ALL VALUES " : ",";
  // MySQL wants the word ROW and MariaDB refuses it, but only MySQL reads this comment.
  if (dialect_.engine() == Engine::mysql) text_ += "/*!80019 ROW*/";
  fmt::format_to(std::back_inserter(text_), "({})", fmt::join(literals, ","));
}

std::string Given::table() const { return fmt::format("({}) AS hotrow_given", text_); }

std::string Given::join(std::string_view other, std::string_view condition) const {
  const Engine engine = dialect_.engine();
  const auto* words = engine == Engine::postgres ? "JOIN"
                      : engine == Engine::mysql  ? "STRAIGHT_JOIN"
                                                 : "CROSS JOIN";
  return fmt::format("{} {} {} ON {}", table(), words, other, condition);
}

}  // namespace hotrow::sql
