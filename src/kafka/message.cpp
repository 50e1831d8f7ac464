#include "kafka/message.hpp"

#include <span>

#include "base/json.hpp"
#include "config/rules.hpp"
#include "event/event.hpp"

namespace hotrow::kafka {
namespace {

Message envelope(const PublishConfig& target, const Event& event, std::string value) {
  Message message{.key = event.subject, .value = std::move(value)};
  message.headers = {
      {"hotrow-source", event.source}, {"hotrow-id", std::to_string(event.id)}, {"hotrow-type", event.type}};
  if (!event.traceparent.empty()) message.headers.emplace_back("traceparent", event.traceparent);
  message.headers.insert(message.headers.end(), target.headers.begin(), target.headers.end());
  return message;
}

json::Value fill_in(const Value& setting, const json::Value& line, const json::Value& data) {
  const auto* pointer = std::get_if<std::string>(&setting);
  if (!pointer || !pointer->starts_with('/'))
    return std::visit([](const auto& constant) { return json::Value(constant); }, setting);
  for (const json::Value* scope : {&line, &data}) {
    boost::json::error_code absent;
    if (const json::Value* found = scope->find_pointer(*pointer, absent)) return *found;
  }
  return nullptr;
}

// An event without items, such as a transition, is its own one line.
std::span<const json::Value> lines_of(const json::Value& data) {
  const json::Value* items = data.as_object().if_contains("items");
  return items ? std::span(items->as_array().data(), items->as_array().size()) : std::span(&data, 1);
}

}  // namespace

void for_each_message(const PublishConfig& target, const Event& event,
                      const std::function<void(const Message&)>& send) {
  if (!config::sends(target, event.type)) return;
  if (target.per_line.empty()) {
    Message message = envelope(target, event, event::to_cloud_event(event));
    message.headers.emplace_back("content-type", "application/cloudevents+json");
    return send(message);
  }
  // An event wraps the user's JSON, which may be as deep as is allowed.
  const json::Value data = json::parse(event.data, "an event", 2 * limits::nesting).value();
  for (std::size_t number = 0; const json::Value& line : lines_of(data)) {
    json::Object object(target.per_line.size());
    for (const auto& [name, setting] : target.per_line) object[name] = fill_in(setting, line, data);
    Message message = envelope(target, event, json::write(std::move(object)));
    message.headers.emplace_back("hotrow-line", std::to_string(number++));
    send(message);
  }
}

}  // namespace hotrow::kafka
