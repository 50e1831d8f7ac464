#include "config/environment.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <fmt/core.h>

namespace hotrow::config {
namespace {

constexpr auto nowhere = std::string_view::npos;

bool is_variable_name(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

std::string variable(const Setting& setting, const std::string& name) {
  if (!is_variable_name(name)) {
    setting.refuse("it has a ${ that does not start a ${NAME}", "write $${ for those two characters");
  }
  const char* const value = std::getenv(name.c_str());
  if (!value) setting.refuse(fmt::format("the environment has no {}", name), fmt::format("export {}", name));
  return value;
}

// `quote(value, at)` gives the text for a variable that stands at that offset.
template <class Quote>
std::string substitute(const Setting& setting, std::string_view text, Quote quote) {
  constexpr int most_variables = 1000;
  int variables = 0;
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("$${")) {
      out += "${";
      at += 2;
    } else if (rest.starts_with("${")) {
      if (++variables > most_variables)
        setting.refuse(fmt::format("it has more than {} variables", most_variables), "use fewer");
      const auto end = rest.find('}');
      out += quote(variable(setting, end == nowhere ? "" : std::string(rest.substr(2, end - 2))), at);
      at += end;
    } else {
      out += rest.front();
    }
  }
  return out;
}

bool is_credential_or_parameter(std::string_view url, std::size_t at) {
  const std::string_view before = url.substr(0, at);
  if (before.find('?') != nowhere) return before.ends_with('=');
  return before.find("://") != nowhere && url.find('@', at) < url.find('?', at);
}

}  // namespace

std::string expand(const Setting& setting, std::string_view text) {
  return substitute(setting, text, [](std::string value, std::size_t /*at*/) { return value; });
}

std::string expand_url(const Setting& setting, std::string_view url) {
  // A colon stays, so that one variable can hold "user:password".
  static constexpr auto plain = boost::urls::unreserved_chars + boost::urls::grammar::lut_chars(':');
  return substitute(setting, url, [url](const std::string& value, std::size_t at) {
    return is_credential_or_parameter(url, at) ? boost::urls::encode(value, plain) : value;
  });
}

}  // namespace hotrow::config
