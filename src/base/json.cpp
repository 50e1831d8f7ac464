#include "base/json.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_stack.hpp>
#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/time.hpp"

namespace hotrow::json {
namespace {

// Starts a raw value. UTF-8 never has this byte, so no user's string can pass for one.
constexpr char raw_mark = '\xff';

// What Boost's own parser does, but for on_double.
class ExactBuilder {
 public:
  using Text = boost::json::string_view;
  using Status = boost::json::error_code;

  static constexpr std::size_t max_object_size = Object::max_size();
  static constexpr std::size_t max_array_size = Array::max_size();
  static constexpr std::size_t max_key_size = boost::json::string::max_size();
  static constexpr std::size_t max_string_size = boost::json::string::max_size();

  Value release() { return stack_.release(); }

  bool on_document_begin(Status&) { return stack_.reset(), true; }
  bool on_document_end(Status&) { return true; }
  bool on_object_begin(Status&) { return true; }
  bool on_object_end(std::size_t size, Status&) { return stack_.push_object(size), true; }
  bool on_array_begin(Status&) { return true; }
  bool on_array_end(std::size_t size, Status&) { return stack_.push_array(size), true; }
  bool on_key_part(Text text, std::size_t, Status&) { return stack_.push_chars(text), true; }
  bool on_key(Text text, std::size_t, Status&) { return stack_.push_key(text), true; }
  bool on_string_part(Text text, std::size_t, Status&) { return stack_.push_chars(text), true; }
  bool on_string(Text text, std::size_t, Status&) { return stack_.push_string(text), true; }
  bool on_number_part(Text text, Status&) { return digits_.append(text), true; }
  bool on_int64(std::int64_t number, Text, Status&) {
    return digits_.clear(), stack_.push_int64(number), true;
  }
  bool on_uint64(std::uint64_t number, Text, Status&) {
    return digits_.clear(), stack_.push_uint64(number), true;
  }
  bool on_double(double, Text text, Status&) {
    stack_.push_string(raw_mark + std::exchange(digits_, {}).append(text));
    return true;
  }
  bool on_bool(bool truth, Status&) { return stack_.push_bool(truth), true; }
  bool on_null(Status&) { return stack_.push_null(), true; }
  bool on_comment_part(Text, Status&) { return true; }
  bool on_comment(Text, Status&) { return true; }

 private:
  // Enough for a usual request, which then needs no stack on the heap.
  alignas(Value) std::array<unsigned char, 1024> room_;
  boost::json::value_stack stack_{{}, room_.data(), room_.size()};
  std::string digits_;
};

void close(std::string& out, char bracket) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

std::optional<Key::Part> to_key_part(const Value& value) {
  if (value.is_int64()) return value.get_int64();
  if (value.is_uint64()) return value.get_uint64();
  if (const auto text = if_text(value)) return std::string(*text);
  return std::nullopt;
}

}  // namespace

Result<Value> parse(std::string_view text, std::string_view what, std::size_t nesting) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  boost::json::parse_options options;
  options.max_depth = nesting;
  boost::json::basic_parser<ExactBuilder> parser(options);
  boost::json::error_code error;
  const std::size_t read = parser.write_some(false, text.data(), text.size(), error);
  if (!error && read < text.size()) error = boost::json::error::extra_data;
  if (error == boost::json::error::too_deep) {
    return Error(Code::too_large, fmt::format("{} is nested more than {} levels deep", what, nesting));
  }
  if (error) {
    return Error(Code::invalid_request,
                 fmt::format("{} is not JSON: {} at byte {}", what, error.message(), read));
  }
  return Result<Value>(boost::system::in_place_value, parser.handler().release());
}

void append_text(std::string& out, std::string_view text) {
  const auto needs_escape = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
  if (std::ranges::any_of(text, needs_escape)) {
    out += boost::json::serialize(boost::json::string_view(text));
  } else {
    ((out += '"') += text) += '"';
  }
}

void append(std::string& out, const Value& value) {
  if (const auto* object = value.if_object()) {
    out += '{';
    for (const auto& member : *object) {
      append_text(out, member.key());
      append(out += ':', member.value());
      out += ',';
    }
    close(out, '}');
  } else if (const auto* array = value.if_array()) {
    out += '[';
    for (const Value& element : *array) {
      append(out, element);
      out += ',';
    }
    close(out, ']');
  } else if (const auto text = if_text(value)) {
    append_text(out, *text);
  } else if (value.is_string()) {
    out += std::string_view(value.get_string()).substr(1);
  } else if (value.is_int64()) {
    out += fmt::format_int(value.get_int64()).c_str();
  } else if (value.is_double()) {
    out += fmt::to_string(value.get_double());
  } else {
    out += boost::json::serialize(value);
  }
}

std::string write(const Value& value) {
  std::string out;
  append(out, value);
  return out;
}

Value raw(std::string_view text) { return from(std::string(1, raw_mark).append(text)); }

std::optional<std::string_view> if_text(const Value& value) {
  if (!value.is_string() || value.get_string().starts_with(raw_mark)) return std::nullopt;
  return value.get_string();
}

std::optional<Error> normalise_data(std::optional<std::string>& data) {
  if (!data) return std::nullopt;
  if (data->size() <= limits::body_bytes) {
    const auto value = parse(*data, "data");
    if (!value) return value.error();
    data = value->is_null() ? std::nullopt : std::optional(write(*value));
  }
  if (!data || data->size() <= limits::data_bytes) return std::nullopt;
  return Error(Code::too_large, fmt::format("data is larger than {} KiB", limits::data_bytes >> 10));
}

std::optional<std::string> text_member(const Object& object, std::string_view name) {
  const Value* member = object.if_contains(name);
  return member && member->is_string() ? std::optional<std::string>(member->get_string()) : std::nullopt;
}

bool same(const std::optional<std::string>& a, const std::optional<std::string>& b) {
  return a == b || (a && b && parse(*a, "data").value() == parse(*b, "data").value());
}

std::string write_sorted(const Value& value) {
  std::vector<std::string> parts;
  if (const auto* array = value.if_array()) {
    std::ranges::transform(*array, std::back_inserter(parts), write_sorted);
    return fmt::format("[{}]", fmt::join(parts, ","));
  }
  if (!value.is_object()) return write(value);
  for (const auto& member : value.get_object())
    parts.push_back(write(from(std::string_view(member.key()))) + ':' + write_sorted(member.value()));
  std::ranges::sort(parts);
  return fmt::format("{{{}}}", fmt::join(parts, ","));
}

Value from(const Key& key) {
  const auto from_part = [](const Key::Part& part) {
    return std::visit([](const auto& alternative) { return Value(alternative); }, part);
  };
  if (key.parts().size() == 1) return from_part(key.parts().front());
  Array parts;
  for (const Key::Part& part : key.parts()) parts.push_back(from_part(part));
  return parts;
}

Value from(Units units) { return units.billionths == 0 ? Value(units.whole) : raw(to_string(units)); }

Value from(Time time) { return from(format_time(time)); }

Result<Key> to_key(const Value& value, std::string_view field) {
  const auto* array = value.if_array();
  std::vector<Key::Part> parts;
  for (const Value& element : array ? std::span(array->data(), array->size()) : std::span(&value, 1)) {
    auto part = to_key_part(element);
    if (!part) {
      return Error(Code::invalid_request,
                   fmt::format("{} must be an integer, a string, or an array of them", field));
    }
    parts.push_back(std::move(*part));
  }
  return Key(std::move(parts));
}

Writer& Writer::open(char bracket) {
  text_ += bracket;
  return *this;
}

Writer& Writer::close(char bracket) {
  json::close(text_, bracket);
  return raw({});
}

Writer& Writer::name(std::string_view name) {
  (((text_ += '"') += name) += '"') += ':';
  return *this;
}

Writer& Writer::raw(std::string_view text) {
  (text_ += text) += ',';
  return *this;
}

Writer& Writer::value(std::string_view text) {
  append_text(text_, text);
  return raw({});
}

Writer& Writer::value(std::int64_t number) { return raw(fmt::format_int(number).c_str()); }

Writer& Writer::value(const Key& key) {
  const auto* number = key.parts().size() == 1 ? std::get_if<std::int64_t>(&key.parts().front()) : nullptr;
  if (number) return value(*number);
  append(text_, from(key));
  return raw({});
}

Writer& Writer::value(Time time) {
  append_time(text_ += '"', time);
  return raw("\"");
}

std::string Writer::take() {
  text_.pop_back();
  return std::move(text_);
}

Object from(const Error& error) {
  Object out{{"code", to_string(error.code)}, {"detail", error.detail}};
  if (!error.keys.empty()) {
    Array& keys = out["keys"].emplace_array();
    for (std::size_t i = 0; i < error.keys.size(); ++i) {
      keys.push_back(from(error.keys[i]));
      if (!error.pools.empty()) keys.back() = Object{{"pool", error.pools.at(i)}, {"key", keys.back()}};
    }
  }
  if (!error.items.empty()) {
    Array& items = out["items"].emplace_array();
    for (const auto& [key, requested, available, pool, any] : error.items) {
      Object& item = items.emplace_back(Object()).get_object();
      if (!pool.empty()) item["pool"] = pool;
      item[any.empty() ? "key" : "any"] = any.empty() ? from(key) : raw(any);
      item.insert({{"requested", requested}, {"available", from(available)}});
    }
  }
  if (error.cause == Error::Cause::row_locked) out["row_locked"] = true;
  if (error.code == Code::wrong_state) out.insert({{"state", from(error.state)}, {"last", nullptr}});
  if (const auto& last = error.last) {
    out["last"] = Object{{"action", last->action}, {"actor", from(last->actor)}, {"time", from(last->time)}};
  }
  return out;
}

}  // namespace hotrow::json
