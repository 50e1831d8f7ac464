// Boost.JSON's values, read and written so that users' numbers never pass through a double.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

#include "base/limits.hpp"
#include "hotrow/result.hpp"

namespace hotrow::json {

using Array = boost::json::array;
using Object = boost::json::object;
using Value = boost::json::value;

// Numbers that are not 64-bit integers become raw(), spelled as they came. A byte-order mark is skipped.
// Errors are `invalid_request` naming `what`, or `too_large` past `nesting` levels.
Result<Value> parse(std::string_view text, std::string_view what, std::size_t nesting = limits::nesting);

// Both write compact JSON on one line.
std::string write(const Value& value);
void append(std::string& out, const Value& value);
// Appends the text as a JSON string.
void append_text(std::string& out, std::string_view text);

// JSON text that write() copies as it stands. Boost sees a string, so ask if_text(), never if_string().
Value raw(std::string_view text);
// The text of a real JSON string.
std::optional<std::string_view> if_text(const Value& value);
// For JSON that we stored ourselves.
std::optional<std::string> text_member(const Object& object, std::string_view name);

// Checks a user's `data` against its limits, and takes out white space. Null is the same as none.
std::optional<Error> normalise_data(std::optional<std::string>& data);
// Whether two JSON texts differ in no more than the order of their members.
bool same(const std::optional<std::string>& a, const std::optional<std::string>& b);
// A text that is equal for exactly those values which differ in no more than that.
std::string write_sorted(const Value& value);

// These give a value in the form that the HTTP API and events use. An empty optional is null.
Value from(const Key& key);
Value from(Units units);
Value from(Time time);
inline Value from(std::string_view text) { return boost::json::string(text); }
inline Value from(const std::string& text) { return boost::json::string(text); }
template <class T>
Value from(const std::optional<T>& value) {
  return value ? from(*value) : Value();
}

// A number, a string, or an array of them. An error is an `invalid_request` that names `field`.
Result<Key> to_key(const Value& value, std::string_view field);

// Writes JSON text without building a Value first, for what every request writes. It adds the commas, and
// gives each type the form that from() does.
class Writer {
 public:
  Writer() { text_.reserve(256); }

  // The bracket is '{' or '[' to open, and '}' or ']' to close.
  Writer& open(char bracket);
  Writer& close(char bracket);
  // Starts a member. The name must need no escaping.
  Writer& name(std::string_view name);
  // A value that is JSON text already.
  Writer& raw(std::string_view text);

  Writer& value(std::string_view text);
  Writer& value(std::int64_t number);
  Writer& value(std::same_as<bool> auto truth) { return raw(truth ? "true" : "false"); }
  Writer& value(const std::string& text) { return value(std::string_view(text)); }
  Writer& value(const Key& key);
  Writer& value(Units units) { return raw(to_string(units)); }
  Writer& value(Time time);
  template <class T>
  Writer& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : raw("null");
  }

  template <class T>
  Writer& member(std::string_view member_name, const T& member_value) {
    return name(member_name).value(member_value);
  }

  // The text, once the outermost value is complete.
  std::string take();

 private:
  std::string text_;  // each value is followed by a comma
};

// `code`, `detail`, and whichever other members the error has.
Object from(const Error& error);

}  // namespace hotrow::json
