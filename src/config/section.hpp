// Reads the file's tree into structs, strictly. To make a struct readable, declare a `read(Section&, T&)`.
// Everything here throws BadSetting, and never repeats a value, which may be a secret.
#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/setting.hpp"
#include "hotrow/config.hpp"

namespace hotrow::config {

// One setting as the file has it.
struct Entry {
  // The string, with each ${NAME} filled in from the environment. url() is for a string that is a URL.
  std::string text() const;
  std::string url() const;
  // A duration, or `forever` for the word "forever".
  Duration duration_or_forever() const;
  // The text, which must be one of `words`.
  std::string one_of(const std::vector<std::string>& words) const;
  // Refuses anything but a table.
  const json::Object& table() const;
  // `kind` completes "it must be ...".
  [[noreturn]] void expect(std::string_view kind, std::string_view example) const;

  Setting setting;
  const json::Value& value;
};

// A table whose settings have fixed names. Asking for a name is what makes it known.
class Section {
 public:
  explicit Section(const Entry& entry) : setting_(entry.setting), table_(entry.table()) {}

  // Returns an optional setting, or nothing if it is absent.
  std::optional<Entry> find(std::string_view name);
  // Its absence is left for finish() to report, since a misspelling is the better message.
  std::optional<Entry> require(std::string_view name);

  // Leaves `out` as it is when the setting is absent.
  template <class T>
  void field(std::string_view name, T& out) {
    if (const auto entry = find(name)) read(*entry, out);
  }

  // Refuses a setting that nobody asked for, or a required one that is missing.
  void finish() const;

 private:
  Setting child(std::string_view name) const;

  Setting setting_;
  const json::Object& table_;
  std::vector<std::string> known_;
  std::vector<std::string> missing_;
};

// Each of these refuses a value that is not of the type of `out`.
void read(const Entry& entry, std::string& out);
void read(const Entry& entry, bool& out);
void read(const Entry& entry, int& out);
void read(const Entry& entry, std::int64_t& out);
void read(const Entry& entry, Duration& out);
void read(const Entry& entry, Value& out);
// One string stands for a list of one.
void read(const Entry& entry, std::vector<std::string>& out);

// Reads a table into a struct, and refuses the settings that the struct does not know.
template <class T>
void read(const Entry& entry, T& out) {
  Section section(entry);
  read(section, out);
  section.finish();
}

template <class T>
void read(const Entry& entry, std::optional<T>& out) {
  read(entry, out.emplace(T{}));
}

// A table whose names are the user's.
template <class T>
void read(const Entry& entry, std::map<std::string, T>& out) {
  for (const auto& member : entry.table()) {
    read(Entry{entry.setting / member.key(), member.value()}, out[member.key()]);
  }
}

}  // namespace hotrow::config
