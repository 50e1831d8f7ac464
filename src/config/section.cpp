#include "config/section.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/limits.hpp"
#include "base/time.hpp"
#include "config/environment.hpp"
#include "config/rules.hpp"

namespace hotrow::config {
namespace {

std::string_view written_text(const Entry& entry) {
  const auto text = json::if_text(entry.value);
  if (!text) entry.expect("a string", "\"text\"");
  if (text->find('\0') != std::string_view::npos) entry.setting.refuse("it has a NUL", "remove that");
  return *text;
}

}  // namespace

std::string Entry::text() const { return expand(setting, written_text(*this)); }

std::string Entry::url() const { return expand_url(setting, written_text(*this)); }

Duration Entry::duration_or_forever() const {
  Duration time = forever;
  if (!value.is_string() || text() != "forever") read(*this, time);
  return time;
}

std::string Entry::one_of(const std::vector<std::string>& words) const {
  std::string word = text();
  if (std::ranges::find(words, word) == words.end()) setting.refuse("unknown value", suggest(word, words));
  return word;
}

const json::Object& Entry::table() const {
  if (!value.is_object()) expect("a table", fmt::format("[{}] with its settings below", setting.name()));
  return value.get_object();
}

void Entry::expect(std::string_view kind, std::string_view example) const {
  setting.refuse(fmt::format("it must be {}", kind), fmt::format("write it like {}", example));
}

std::optional<Entry> Section::find(std::string_view name) {
  known_.emplace_back(name);
  const json::Value* const value = table_.if_contains(name);
  if (!value) return std::nullopt;
  return Entry{child(name), *value};
}

std::optional<Entry> Section::require(std::string_view name) {
  if (!table_.contains(name)) missing_.emplace_back(name);
  return find(name);
}

void Section::finish() const {
  for (const auto& member : table_) {
    if (std::ranges::find(known_, std::string(member.key())) == known_.end()) {
      child(member.key()).refuse("unknown setting", suggest(member.key(), known_));
    }
  }
  if (!missing_.empty()) child(missing_.front()).refuse("it is not set", "add it");
}

Setting Section::child(std::string_view name) const {
  return setting_.name().empty() ? Setting(std::string(name)) : setting_ / name;
}

void read(const Entry& entry, std::string& out) { out = entry.text(); }

void read(const Entry& entry, bool& out) {
  if (!entry.value.is_bool()) entry.expect("true or false", "true, without quotes");
  out = entry.value.get_bool();
}

void read(const Entry& entry, std::int64_t& out) {
  if (!entry.value.is_int64()) entry.expect("an integer", "1, without quotes");
  out = entry.value.get_int64();
}

void read(const Entry& entry, int& out) {
  std::int64_t wide = 0;
  read(entry, wide);
  if (!std::in_range<int>(wide)) entry.setting.refuse("it is out of range", "use a smaller number");
  out = static_cast<int>(wide);
}

void read(const Entry& entry, Duration& out) {
  const auto time = entry.value.is_string() ? parse_duration(entry.text()) : std::nullopt;
  if (!time) {
    entry.expect(fmt::format("a duration of at most {} days", limits::duration.count()),
                 R"("250ms", "3s", "15m", "1h" or "7d")");
  }
  out = *time;
}

void read(const Entry& entry, Value& out) {
  switch (entry.value.kind()) {
    case boost::json::kind::bool_: out = entry.value.get_bool(); break;
    case boost::json::kind::int64: out = entry.value.get_int64(); break;
    case boost::json::kind::double_: out = entry.value.get_double(); break;
    case boost::json::kind::string: out = entry.text(); break;
    default: entry.expect("a value for a column", "\"text\", 1 or true");
  }
}

void read(const Entry& entry, std::vector<std::string>& out) {
  const json::Array names = entry.value.is_array() ? entry.value.get_array() : json::Array(1, entry.value);
  out.clear();
  for (const json::Value& name : names) {
    if (!name.is_string()) entry.expect("a string or a list of strings", R"("a" or ["a", "b"])");
    out.push_back(Entry{entry.setting, name}.text());
  }
}

}  // namespace hotrow::config
