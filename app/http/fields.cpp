#include "app/http/fields.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace hotrow::http {

void refuse_field(std::string_view name, std::string_view problem) {
  throw Exception(Code::invalid_request, fmt::format("{} {}", name, problem));
}

void require_known_field(std::string_view name, Names known, std::string_view owner) {
  if (std::ranges::find(known, name) != known.end()) return;
  const auto meant = nearest(name, std::vector<std::string>(known.begin(), known.end()));
  refuse_field(fmt::format("\"{}{}\"", owner, name),
               "is not a known field" + (meant ? fmt::format("; did you mean \"{}\"?", *meant) : ""));
}

void Field::allow_only(Names known) const {
  const std::string owner = prefix();
  for (const auto& member : object()) require_known_field(member.key(), known, owner);
}

std::optional<Field> Field::find(std::string_view member) const {
  const json::Value* const found = object().if_contains(member);
  if (!found || found->is_null()) return std::nullopt;
  return Field(*found, prefix().append(member));
}

Field Field::operator[](std::string_view member) const {
  auto found = find(member);
  if (!found) refuse_field(prefix().append(member), "is required");
  return std::move(*found);
}

std::vector<Field> Field::elements() const {
  if (!value_->is_array()) refuse("must be an array");
  std::vector<Field> fields;
  fields.reserve(value_->get_array().size());
  for (const json::Value& element : value_->get_array()) {
    fields.emplace_back(element, name_ + '[' + std::to_string(fields.size()) + ']');
  }
  return fields;
}

std::map<std::string, Key> Field::keys_by_name() const {
  std::map<std::string, Key> keys;
  for (const auto& member : object())
    keys[member.key()] = Field(member.value(), prefix().append(member.key())).key();
  return keys;
}

std::string Field::text() const {
  const auto found = json::if_text(*value_);
  if (!found) refuse("must be a string");
  return std::string(*found);
}

std::string Field::id() const {
  if (value_->is_int64() || value_->is_uint64()) return json_text();
  if (!json::if_text(*value_)) refuse("must be a string or an integer");
  return text();
}

std::int64_t Field::integer() const {
  if (!value_->is_int64()) refuse("must be an integer that fits 64 bits, without quotes or decimals");
  return value_->get_int64();
}

const json::Object& Field::object() const {
  if (!value_->is_object()) refuse("must be a JSON object");
  return value_->get_object();
}

void Field::refuse(std::string_view problem) const {
  refuse_field(name_.empty() ? "the body" : name_, problem);
}

Body::Body(const Request& request, Names known)
    : value_(request.body.empty() ? json::Object() : json::parse(request.body, "the body").value()) {
  if (!request.query().empty()) refuse_field("the query", "must be empty: this route reads a JSON body");
  root().allow_only(known);
}

}  // namespace hotrow::http
