#include "app/cli/starter/toml.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

namespace hotrow::starter {
namespace {

// Control characters as \u escapes, and each of `special` after a backslash.
std::string escape(std::string_view text, std::string_view special = {}) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    const auto byte = static_cast<unsigned char>(c);
    escaped += byte < ' ' || byte == 0x7f ? fmt::format("\\u{:04X}", byte) : std::string(1, c);
  }
  return escaped;
}

}  // namespace

std::string toml_template(std::string_view text) { return '"' + escape(text, "\"\\") + '"'; }

std::string toml_string(std::string_view text) {
  return toml_template(boost::replace_all_copy(std::string(text), "${", "$${"));
}

std::string toml_strings(const std::vector<std::string>& texts) {
  std::vector<std::string> strings;
  std::ranges::transform(texts, std::back_inserter(strings), toml_string);
  return strings.size() == 1 ? strings.front() : fmt::format("[{}]", fmt::join(strings, ", "));
}

Lines& Lines::comment(std::string_view text) { return line("# " + escape(text)); }

Lines& Lines::line(std::string_view code, std::string_view remark) {
  lines_.push_back(remark.empty() ? std::string(code) : fmt::format("{:35} # {}", code, escape(remark)));
  return *this;
}

Lines& Lines::set(std::string_view name, std::string_view text, std::string_view remark) {
  return text.empty() ? *this : line(fmt::format("{} = {}", name, toml_string(text)), remark);
}

Lines& Lines::paragraph(const Lines& more) { return line("").append(more); }

Lines& Lines::append(const Lines& more) {
  lines_.insert(lines_.end(), more.lines_.begin(), more.lines_.end());
  return *this;
}

Lines Lines::commented_out() const {
  Lines out;
  for (const std::string& code : lines_) out.line("# " + code);
  return out;
}

std::string Lines::text() const { return fmt::format("{}\n", fmt::join(lines_, "\n")); }

}  // namespace hotrow::starter
