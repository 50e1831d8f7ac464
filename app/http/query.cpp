#include "app/http/query.hpp"

#include <algorithm>
#include <ranges>

#include <boost/url/pct_string_view.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace hotrow::http {
namespace {

std::string percent_decoded(std::string_view encoded, std::string_view field) {
  const auto checked = boost::urls::make_pct_string_view(encoded);
  if (!checked) refuse_field(field, "has a % without two hex digits; write % itself as %25");
  boost::urls::encoding_opts options;
  options.space_as_plus = true;
  std::string text = checked->decode(options);
  if (auto error = check_text(field, text, limits::body_bytes)) throw Exception(std::move(*error));
  return text;
}

Key composite_key(std::string_view text) {
  const auto value = json::parse(text, "key");
  if (!value || !value->is_array()) refuse_field("key", R"(must be a JSON array, such as [7,"a"])");
  return json::to_key(*value, "key").value();
}

}  // namespace

Query::Query(const Request& request, Names known) {
  for (const auto part : std::views::split(request.query(), '&')) {
    const std::string_view pair(part.begin(), part.end());
    if (pair.empty()) continue;
    const std::string_view encoded_name = pair.substr(0, pair.find('='));
    std::string name = percent_decoded(encoded_name, "the query");
    require_known_field(name, known);
    std::string value = percent_decoded(pair.substr(std::min(encoded_name.size() + 1, pair.size())), name);
    fields_.emplace_back(std::move(name), std::move(value));
  }
}

std::string Query::one(std::string_view name) const {
  auto values = all(name);
  if (values.size() > 1) refuse_field(name, "must be given once");
  return std::move(values.front());
}

std::optional<std::string> Query::text(std::string_view name) const {
  if (std::ranges::none_of(fields_, [&](const auto& field) { return field.first == name; }))
    return std::nullopt;
  return one(name);
}

std::optional<std::int64_t> Query::integer(std::string_view name) const {
  const auto digits = text(name);
  if (!digits) return std::nullopt;
  const auto number = parse_integer<std::int64_t>(*digits);
  if (!number) refuse_field(name, "must be an integer that fits 64 bits");
  return number;
}

// An offset's plus sign that was not percent-encoded arrives as a space.
std::optional<Time> Query::time(std::string_view name) const {
  auto given = text(name);
  if (!given) return std::nullopt;
  std::ranges::replace(*given, ' ', '+');
  const auto parsed = parse_time(*given);
  if (!parsed) refuse_field(name, "must be a time with its offset, such as 2027-03-01T20:00:00Z");
  return parsed;
}

bool Query::skips_missing() const {
  const auto missing = text("missing");
  if (missing && missing != "skip") refuse_field("missing", "must be skip");
  return missing.has_value();
}

std::vector<Key> Query::keys(const std::vector<std::string>& columns) const {
  std::vector<Key> found;
  for (const std::string& text : all("key"))
    found.push_back(columns.size() > 1 ? composite_key(text) : Key(text));
  return found;
}

std::vector<std::string> Query::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [given, value] : fields_) {
    if (given == name) values.push_back(value);
  }
  if (values.empty()) refuse_field(name, "is required");
  return values;
}

}  // namespace hotrow::http
