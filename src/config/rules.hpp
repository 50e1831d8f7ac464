// Rules that settings of several sections share. Each refuses its setting, with a suggested fix.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/setting.hpp"
#include "hotrow/config.hpp"

namespace hotrow::config {

// Of a pool, a counter and the like. It goes into URLs, Redis keys and our tables as it is.
void require_name(const Setting& setting, std::string_view name);
// `meaning` completes "set it to ...".
void require_set(const Setting& setting, std::string_view text, std::string_view meaning);
// Refuses an empty name, and a name that is given twice.
void require_distinct(const Setting& setting, const std::vector<std::string>& names);
// `table` and `key` under `owner`.
void require_keyed_table(const Setting& owner, std::string_view table, const std::vector<std::string>& key);

// These two allow 1 ms to limits::duration, and the second also `forever`.
void require_positive(const Setting& setting, Duration time);
void require_positive_or_forever(const Setting& setting, Duration time);

// These two refuse `setting` if the config has no section for the store that it needs.
void require_database(const Setting& setting, const Config& config);
void require_redis(const Setting& setting, const Config& config);

// The suggested fix for a name that is none of `known`.
std::string suggest(std::string_view typed, const std::vector<std::string>& known);

// Refuses `setting` unless `name` is among `known`. `kind` is a word such as "pool".
void require_known(const Setting& setting, const std::string& name, const std::vector<std::string>& known,
                   const std::string& kind);

// The same, for the keys of a map.
template <class T>
void require_known(const Setting& setting, const std::string& name, const std::map<std::string, T>& known,
                   const std::string& kind) {
  if (known.contains(name)) return;
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const auto& entry : known) names.push_back(entry.first);
  require_known(setting, name, names, kind);
}

// Whether a target gets events of this type. A consumer of lines cannot tell a hold, a release or a refusal
// from a sale, so it gets those only by asking.
bool sends(const PublishConfig& target, std::string_view type);

}  // namespace hotrow::config
