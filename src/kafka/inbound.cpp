#include "kafka/inbound.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "stock/answers.hpp"

namespace hotrow::kafka {
namespace {

// A value in a message. What cannot be read throws an Exception that has its pointer.
struct Part {
  Part at(const std::string& pointer) const {
    boost::json::error_code absent;
    const json::Value* found = value.find_pointer(pointer, absent);
    if (!found || found->is_null()) Part{value, place + pointer}.refuse("is missing");
    return {*found, place + pointer};
  }

  std::string id() const {
    if (value.is_int64() || value.is_uint64()) return json::write(value);
    const auto text = json::if_text(value);
    if (!text) refuse("must be a string or an integer");
    if (auto error = check_id(place, *text)) throw Exception(std::move(*error));
    return std::string(*text);
  }

  std::int64_t quantity() const {
    if (!value.is_int64() || value.get_int64() <= 0) refuse("must be a positive integer");
    return value.get_int64();
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw Exception(Code::invalid_request,
                    fmt::format("{} {}", place.empty() ? "the message" : place, problem));
  }

  const json::Value& value;
  std::string place;
};

Line read_item(const IntakeConfig& intake, const Part& item) {
  std::vector<Key::Part> parts;
  for (const std::string& pointer : intake.key) {
    const Part part = item.at(pointer);
    const Key key = json::to_key(part.value, part.place).value();
    parts.insert(parts.end(), key.parts().begin(), key.parts().end());
  }
  return {
      .key = Key(std::move(parts)),
      .quantity = intake.quantity.empty() ? 1 : item.at(intake.quantity).quantity(),
      .pool = intake.pool.empty() ? "" : item.at(intake.pool).id(),
      .data = intake.data.empty() ? std::nullopt : std::optional(json::write(item.at(intake.data).value))};
}

std::vector<Line> read_items(const IntakeConfig& intake, const Part& message) {
  if (intake.items.empty()) return {read_item(intake, message)};
  const Part items = message.at(intake.items);
  if (!items.value.is_array()) items.refuse("must be an array");
  std::vector<Line> lines;
  for (const json::Value& item : items.value.get_array()) {
    lines.push_back(read_item(intake, {item, fmt::format("{}/{}", items.place, lines.size())}));
  }
  return lines;
}

bool is_release(const IntakeConfig& intake, const json::Value& message) {
  boost::json::error_code absent;
  const json::Value* flag = intake.release.empty() ? nullptr : message.find_pointer(intake.release, absent);
  return flag && !flag->is_null() && *flag != json::Value(false);
}

Error message_too_large() {
  return Error(Code::too_large, fmt::format("the message is larger than {} KiB", limits::data_bytes >> 10));
}

bool is_passing(Code code) {
  return code == Code::unavailable || code == Code::overloaded || code == Code::outcome_unknown;
}

std::optional<std::string> to_data(const json::Value& message) {
  std::string data = json::write(message);
  if (data.size() > limits::data_bytes) return std::nullopt;
  return data;
}

bool fits_a_pointer(const IntakeConfig& intake, const json::Value& value) {
  const std::array<std::string_view, 3> pointers{intake.id, intake.user,
                                                 intake.items.empty() ? intake.key.front() : intake.items};
  return std::ranges::any_of(pointers, [&](std::string_view pointer) {
    boost::json::error_code absent;
    return !pointer.empty() && value.find_pointer(pointer, absent);
  });
}

// Replaces a string with the JSON that it contains, if it is one that does.
bool expand_string(json::Value& value, std::size_t nesting) {
  const auto text = json::if_text(value);
  if (!text) return false;
  Result<json::Value> inner = json::parse(*text, "the string", nesting);
  if (!inner) return false;
  value = *std::move(inner);
  return true;
}

// A payload is first expanded in its place, for pointers that start with /payload.
bool remove_wrapper(json::Value& value) {
  if (!value.is_object()) return expand_string(value, limits::nesting);
  json::Value* const payload = value.get_object().if_contains("payload");
  if (!payload) return false;
  if (expand_string(*payload, limits::nesting - 1)) return true;
  json::Value inner = std::move(*payload);
  value = std::move(inner);
  return true;
}

// The header is a zero and the schema's id in four bytes. No JSON starts with a zero.
Result<json::Value> parse_after_header(std::string_view message) {
  constexpr std::size_t header_bytes = 5;
  if (message.size() < header_bytes || message.front() != '\0') return json::parse(message, "the message");
  return json::parse(message.substr(header_bytes), "the message, after Schema Registry's header,");
}

// The JSON that the pointers of `intake` refer to. It may be behind Schema Registry's header, inside a
// string, or the `payload` of Kafka Connect's envelope. A wrapper is only removed while no pointer fits, and
// a message in which none ever does is returned as it is. Errors are those of json::parse.
Result<json::Value> unwrap(const IntakeConfig& intake, std::string_view message) {
  constexpr int most_wrappers = 4;
  Result<json::Value> outer = parse_after_header(message);
  if (!outer || fits_a_pointer(intake, *outer)) return outer;
  json::Value inner = *outer;
  for (int removed = 0; removed < most_wrappers && remove_wrapper(inner); ++removed) {
    if (fits_a_pointer(intake, inner))
      return Result<json::Value>(boost::system::in_place_value, std::move(inner));
  }
  return outer;
}

}  // namespace

Inbound::Inbound(const std::string& pool, const IntakeConfig& intake, const stock::FindPool& find_pool,
                 const Received& message)
    : position_(message.position), order_{.pool = pool, .id = position_id(position_)} {
  if (!message.traceparent.empty()) order_.trace = std::make_shared<Trace>(message.traceparent);
  try {
    read(intake, find_pool, message.value);
  } catch (const Exception& unreadable) {
    unreadable_ = unreadable.error();
    refuse(*unreadable_);
  }
  weight_ = order_.weight();
  if (!needs_claim()) return;
  fingerprint_ = fingerprint_of(message);
  if (!order_.data) return;
  as_sent_ = message.value;
  weight_.bytes += as_sent_->size();
}

// What it has read before it throws goes into the refusal, so that the right sender hears of it.
void Inbound::read(const IntakeConfig& intake, const stock::FindPool& find_pool,
                   std::optional<std::string_view> value) {
  if (!value) throw Exception(Code::invalid_request, "the message is null");
  if (value->size() > limits::body_bytes) throw Exception(message_too_large());
  const json::Value parsed = unwrap(intake, *value).value();
  const Part message{parsed, ""};
  if (parsed.is_null()) message.refuse("is null");
  order_.data = to_data(parsed);
  if (!intake.id.empty()) {
    order_.id = message.at(intake.id).id();
    id_kind_ = IdKind::known;
  }
  if (is_release(intake, parsed)) {
    order_.kind = stock::Request::Kind::release;
    return;
  }
  if (!intake.user.empty()) order_.user = message.at(intake.user).id();
  if (!order_.data) throw Exception(message_too_large());
  const stock::Request without_data{.pool = order_.pool, .id = order_.id, .user = order_.user};
  stock::Request valid = stock::validate(without_data, read_items(intake, message), find_pool).value();
  order_.lines = std::move(valid.lines);
  order_.digest = std::move(valid.digest);
  order_.spans_pools = valid.spans_pools;
}

void Inbound::set_owner(const std::optional<std::string>& owner) {
  id_kind_ = owner ? IdKind::known : IdKind::unproven;
  if (owner && *owner != fingerprint_) use_fingerprint_id();
}

bool Inbound::advance(const Error& error) {
  if (is_passing(error.code)) return false;
  if (!refusal_) {
    refuse(error);
  } else if (error.code == Code::id_reused) {
    on_id_reused();
  } else {
    return false;
  }
  return true;
}

// The pool's entry for the id has other data, so it is another message's.
void Inbound::on_id_reused() {
  if (id_kind_ != IdKind::unproven) return refuse_under_another_id();
  if (!as_sent_) return use_fingerprint_id();
  // The message may have been refused in its wrapper, and must not get a second decision.
  const Result<json::Value> wrapped = json::parse(*std::exchange(as_sent_, std::nullopt), "the message");
  refusal_->data = wrapped ? to_data(*wrapped) : std::nullopt;
}

void Inbound::use_fingerprint_id() {
  id_kind_ = IdKind::known;
  order_.id = fingerprint_id(position_, fingerprint_);
  refusal_.reset();
  if (unreadable_) refuse(*unreadable_);
}

void Inbound::refuse(Error reason) {
  // The database words a rejection, and may cut it in the middle of a character.
  if (check_text("detail", reason.detail, limits::data_bytes)) reason.detail = to_string(reason.code);
  reason_ = std::move(reason);
  refusal_ = {.kind = stock::Request::Kind::refuse,
              .pool = order_.pool,
              .id = order_.id,
              .data = order_.data,
              .refusal = describe_refusal(),
              .trace = order_.trace};
}

// The id belongs to another order. This one's refusal is filed under an id that every copy of it comes to.
void Inbound::refuse_under_another_id() {
  if (reason_->state == "refused") reason_ = id_reused();
  refusal_ = {.kind = stock::Request::Kind::refuse,
              .pool = order_.pool,
              .id = "reused:" + digest_of(refusal_->id + '\n' + order_.data.value_or("")),
              .refusal = describe_refusal(),
              .trace = order_.trace};
}

std::string Inbound::describe_refusal() const {
  json::Object body = json::from(*reason_);
  body["id"] = order_.id;
  body["state"] = "refused";
  body["user"] = json::from(order_.user);
  body["data"] = order_.data ? json::raw(*order_.data) : json::Value();
  body["topic"] = position_.topic;
  body["partition"] = position_.partition;
  body["offset"] = position_.offset;
  return json::write(std::move(body));
}

}  // namespace hotrow::kafka
