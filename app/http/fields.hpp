// Reads a JSON body, strictly. Everything here throws an Exception that names the field.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/http/message.hpp"

namespace hotrow::http {

using Names = std::initializer_list<std::string_view>;

// Throws `invalid_request`.
[[noreturn]] void refuse_field(std::string_view name, std::string_view problem);
// Refuses `name`, with the nearest of `known`, unless it is one of them. `owner` is like "items[0].".
void require_known_field(std::string_view name, Names known, std::string_view owner = {});

// A value in the body. A member that is null counts as absent.
class Field {
 public:
  Field(const json::Value& value, std::string name) : value_(&value), name_(std::move(name)) {}

  // Refuses anything but an object with no other members than these.
  void allow_only(Names known) const;
  // Returns a member that is optional. It refuses this value unless it is an object.
  std::optional<Field> find(std::string_view member) const;
  // A member that is required.
  Field operator[](std::string_view member) const;
  // Refuses anything but an array.
  std::vector<Field> elements() const;

  // Refuses anything but a string.
  std::string text() const;
  // A string, or an integer as its digits: an id, a user or an actor.
  std::string id() const;
  // These four convert the value. The first three refuse one of another type.
  std::int64_t integer() const;
  Duration milliseconds() const { return Duration(integer()); }
  Key key() const { return json::to_key(*value_, name_).value(); }
  std::string json_text() const { return json::write(*value_); }
  // Refuses anything but an object whose members are keys.
  std::map<std::string, Key> keys_by_name() const;

  const json::Value& value() const { return *value_; }

  // Throws an `invalid_request` that names this field, followed by `problem`.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  const json::Object& object() const;
  std::string prefix() const { return name_.empty() ? name_ : name_ + '.'; }

  const json::Value* value_;
  std::string name_;  // empty for the body itself
};

// The object that a request carries, whatever its Content-Type. No body is an empty object.
class Body {
 public:
  Body(const Request& request, Names known);

  // As Field::find(), on the body's object.
  std::optional<Field> find(std::string_view member) const { return root().find(member); }
  Field operator[](std::string_view member) const { return root()[member]; }
  // For the rare member whose null means something.
  bool has_null(std::string_view member) const {
    const json::Value* value = value_.as_object().if_contains(member);
    return value && value->is_null();
  }

 private:
  Field root() const { return {value_, ""}; }

  json::Value value_;
};

}  // namespace hotrow::http
