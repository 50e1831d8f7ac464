#include "config/rules.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace hotrow::config {

void require_name(const Setting& setting, std::string_view name) {
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-' || c == '.';
  };
  const bool only_dots = name.find_first_not_of('.') == std::string_view::npos;  // URLs drop such a segment
  if (only_dots || name.size() > limits::name_bytes || !std::ranges::all_of(name, allowed)) {
    setting.refuse("this cannot be a name",
                   fmt::format("use at most {} ASCII letters, digits, _, - and .", limits::name_bytes));
  }
}

void require_set(const Setting& setting, std::string_view text, std::string_view meaning) {
  if (text.empty()) setting.refuse("it is not set", fmt::format("set it to {}", meaning));
}

void require_distinct(const Setting& setting, const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (name.empty()) setting.refuse("it has an empty name", "fill it in or remove it");
    if (!seen.insert(name).second) setting.refuse(fmt::format("it names \"{}\" twice", name), "remove one");
  }
}

void require_keyed_table(const Setting& owner, std::string_view table, const std::vector<std::string>& key) {
  require_set(owner / "table", table, "the name of your table");
  require_set(owner / "key", key.empty() ? "" : key.front(), "the column or columns that identify a row");
  require_distinct(owner / "key", key);
}

void require_positive(const Setting& setting, Duration time) {
  if (time <= Duration::zero() || time > limits::duration) {
    setting.refuse("it is out of range",
                   fmt::format("use a duration from 1ms to {}d", limits::duration.count()));
  }
}

void require_positive_or_forever(const Setting& setting, Duration time) {
  if (time != forever) require_positive(setting, time);
}

void require_database(const Setting& setting, const Config& config) {
  if (!config.database) setting.refuse("it needs a database", "add a [database] section with a url");
}

void require_redis(const Setting& setting, const Config& config) {
  if (!config.redis) {
    setting.refuse("it needs Redis",
                   "add a [redis] section with a url, which for one instance may be \"embedded\"");
  }
}

std::string suggest(std::string_view typed, const std::vector<std::string>& known) {
  if (const auto name = nearest(typed, known)) return fmt::format("did you mean \"{}\"?", *name);
  return fmt::format("use one of {}", fmt::join(known, ", "));
}

void require_known(const Setting& setting, const std::string& name, const std::vector<std::string>& known,
                   const std::string& kind) {
  if (std::ranges::find(known, name) != known.end()) return;
  setting.refuse("there is no " + kind + " \"" + name + "\"",
                 known.empty() ? "add that " + kind : suggest(name, known));
}

bool sends(const PublishConfig& target, std::string_view type) {
  if (!target.types.empty()) return std::ranges::find(target.types, type) != target.types.end();
  return target.per_line.empty() || type == "reservation.confirmed" || type == "workflow.applied";
}

}  // namespace hotrow::config
