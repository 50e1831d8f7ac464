#include "sql/parameters.hpp"

#include <cmath>
#include <utility>
#include <variant>

#include <fmt/core.h>

#include "base/text.hpp"
#include "sql/tokens.hpp"

namespace hotrow::sql {

void refuse_statement(std::string_view problem) {
  throw Exception(Code::invalid_request, fmt::format("the statement {}", problem));
}

void require_valid(std::string_view statement, std::span<const Parameter> parameters) {
  if (auto error = check_text("the statement", statement, statement.size()))
    throw Exception(*std::move(error));
  for (const Parameter& parameter : parameters) {
    if (const auto* text = std::get_if<std::string_view>(&parameter.value)) {
      if (auto error = check_text("a parameter", *text, text->size())) throw Exception(*std::move(error));
    }
    const auto* number = std::get_if<double>(&parameter.value);
    if (number && !std::isfinite(*number)) refuse_statement("has a parameter that is not a finite number");
  }
}

void require_parameter_count(std::size_t placeholders, std::size_t parameters) {
  if (placeholders != parameters)
    refuse_statement(fmt::format("has {} question marks for {} parameters", placeholders, parameters));
}

std::string decimal_text(double number) {
  std::string digits = fmt::format("{}", number);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return digits;
}

std::string number_placeholders(std::string_view statement, std::size_t parameters) {
  std::string numbered;
  std::size_t placeholders = 0;
  bool has_begun = false;
  bool has_ended = false;
  while (!statement.empty()) {
    const std::string_view token = next_token(statement, Engine::postgres);
    statement.remove_prefix(token.size());
    const bool is_space = is_blank(token, Engine::postgres);
    if (has_ended && !is_space) refuse_statement("must be only one");
    has_ended = has_ended || token == ";";
    if (has_ended) continue;
    has_begun = has_begun || !is_space;
    if (token == "?") {
      numbered +=
          fmt::format(" ${} ", ++placeholders);  // the spaces keep it apart from a word, as in `LIMIT?`
    } else {
      numbered += token == "??" ? "?" : token;
    }
  }
  if (!has_begun) refuse_statement("is empty");
  require_parameter_count(placeholders, parameters);
  return numbered;
}

}  // namespace hotrow::sql
