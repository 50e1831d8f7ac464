#include "sql/parameters.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"

namespace hotrow::sql {
namespace {

[[noreturn]] void refuse_statement(std::string_view problem) {
  throw Exception(Code::invalid_request, fmt::format("the statement {}", problem));
}

bool is_word_byte(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80; }

// Cuts a statement where its database would, as far as that decides which question marks are parameters.
class Lexer {
 public:
  Lexer(Engine engine, std::string_view text) : engine_(engine), rest_(text) {}

  bool is_done() const { return rest_.empty(); }
  bool is_at_blank() const {
    return std::isspace(static_cast<unsigned char>(rest_[0])) != 0 || comment() > 0;
  }

  std::string_view next() {
    const std::string_view token = rest_.substr(0, length());
    rest_.remove_prefix(token.size());
    return token;
  }

 private:
  std::size_t length() const {
    if (const std::size_t size = comment()) return size;
    const char first = rest_[0];
    const bool postgres = engine_ == Engine::postgres;
    if (first == '\'' || first == '"') return quoted(0, engine_ == Engine::mysql);
    if (first == '`' && !postgres) return quoted(0, false);
    if (first == '[' && engine_ == Engine::sqlite) return through("]", 1);
    if (postgres && (rest_.starts_with("E'") || rest_.starts_with("e'"))) return quoted(1, true);
    if (postgres && first == '$') return dollar_quoted();
    if (rest_.starts_with("??")) return 2;
    return std::max<std::size_t>(std::ranges::find_if_not(rest_, is_word_byte) - rest_.begin(), 1);
  }

  // The length of the comment that starts here, or 0.
  std::size_t comment() const {
    if (rest_.starts_with("/*")) return block_comment();
    const bool mysql = engine_ == Engine::mysql;
    const bool has_dashes = rest_.starts_with("--") &&
                            (!mysql || rest_.size() == 2 || static_cast<unsigned char>(rest_[2]) <= ' ');
    const bool has_hash = mysql && rest_[0] == '#';
    if (!has_dashes && !has_hash) return 0;
    return std::min(rest_.find_first_of(engine_ == Engine::postgres ? "\r\n" : "\n"), rest_.size());
  }

  std::size_t block_comment() const {
    if (engine_ != Engine::postgres) return through("*/", 2);
    std::size_t end = 0;
    for (int depth = 0; end == 0 || depth > 0; end += 2) {
      const std::size_t close = through("*/", end) - 2;
      end = std::min(rest_.find("/*", end), close);
      depth += end == close ? -1 : 1;
    }
    return end;
  }

  std::size_t quoted(std::size_t start, bool has_escapes) const {
    const char quote = rest_[start];
    for (std::size_t at = start + 1; at < rest_.size(); ++at) {
      const bool is_doubled = rest_[at] == quote && rest_.substr(at + 1).starts_with(quote);
      if (is_doubled || (has_escapes && rest_[at] == '\\')) {
        ++at;
      } else if (rest_[at] == quote) {
        return at + 1;
      }
    }
    refuse_statement("has a quote that does not end");
  }

  std::size_t dollar_quoted() const {
    const std::size_t tag_end = rest_.find('$', 1);
    if (tag_end == std::string_view::npos || !std::ranges::all_of(rest_.substr(0, tag_end), is_word_byte))
      return 1;
    return through(rest_.substr(0, tag_end + 1), tag_end + 1);
  }

  std::size_t through(std::string_view end, std::size_t from) const {
    const std::size_t at = rest_.find(end, from);
    if (at == std::string_view::npos) refuse_statement("has a quote or a comment that does not end");
    return at + end.size();
  }

  Engine engine_;
  std::string_view rest_;
};

struct LiteralWriter {
  std::string operator()(std::monostate) const { return "NULL"; }
  std::string operator()(bool truth) const { return truth ? "TRUE" : "FALSE"; }
  std::string operator()(std::integral auto number) const { return signed_safely(std::to_string(number)); }
  std::string operator()(double number) const {
    if (!std::isfinite(number)) refuse_statement("has a parameter that is not a finite number");
    std::string digits = fmt::format("{}", number);
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";  // or `1 / ?` would divide integers
    return signed_safely(digits);
  }
  std::string operator()(std::string_view text) const {
    if (auto error = check_text("a parameter", text, text.size())) throw Exception(*std::move(error));
    return dialect.text(text);
  }

  // `?::int` would otherwise apply before the minus.
  static std::string signed_safely(const std::string& digits) {
    return digits.starts_with('-') ? "(" + digits + ")" : digits;
  }

  const Dialect& dialect;
};

}  // namespace

std::string bind(const Dialect& dialect, std::string_view statement, std::span<const Parameter> parameters) {
  if (auto error = check_text("the statement", statement, statement.size()))
    throw Exception(*std::move(error));
  std::string bound;
  std::size_t marks = 0;
  bool has_begun = false;
  bool has_ended = false;
  for (Lexer lexer(dialect.engine(), statement); !lexer.is_done();) {
    const bool is_blank = lexer.is_at_blank();
    const std::string_view token = lexer.next();
    if (has_ended && !is_blank) refuse_statement("must be only one");
    has_ended = has_ended || token == ";";
    if (has_ended) continue;
    has_begun = has_begun || !is_blank;
    if (token != "?") {
      bound += token == "??" ? "?" : token;
    } else if (marks++ < parameters.size()) {
      // The spaces keep a literal from joining its neighbours, as in `x?` or `''?`.
      bound += ' ' + std::visit(LiteralWriter{dialect}, parameters[marks - 1].value) + ' ';
    }
  }
  if (!has_begun) refuse_statement("is empty");
  if (marks != parameters.size())
    refuse_statement(fmt::format("has {} question marks for {} parameters", marks, parameters.size()));
  return bound;
}

}  // namespace hotrow::sql
