// What tells one message from another. An offset does not, since a topic that is deleted and created again
// uses its offsets again, and librdkafka does not say when that has happened. These rules are pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hotrow::kafka {

// Where a message is in Kafka. It does not own the topic's name.
struct Position {
  std::string_view topic;
  std::int32_t partition = 0;
  std::int64_t offset = 0;
};

// A message as it was fetched. It refers to the fetch's memory.
struct Received {
  Position position;
  std::int64_t time_ms = 0;  // Kafka's timestamp
  std::string_view key;
  std::optional<std::string_view> value;  // none for a null message
  std::string_view traceparent;           // its header, or empty
};

// A partition's oldest message.
struct FirstMessage {
  bool operator==(const FirstMessage&) const = default;

  std::int64_t offset = 0;
  std::int64_t time_ms = 0;
  std::string fingerprint;
};

// The same for every delivery of a message. The timestamp sets apart messages that have the same bytes.
std::string fingerprint_of(const Received& message);

// TOPIC:PARTITION:OFFSET.
std::string position_id(Position position);
// For a message whose position_id() belongs to an earlier message.
std::string fingerprint_id(Position position, std::string_view fingerprint);

// Whether a partition that began with `before` has been created again, given that it begins with `now`.
bool is_recreated(const FirstMessage& before, const FirstMessage& now);

}  // namespace hotrow::kafka
