#include "kafka/identity.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace hotrow::kafka {

std::string fingerprint_of(const Received& message) {
  constexpr std::size_t digits = 16;
  return digest_of(fmt::format("{} {} {} {}{}", message.position.topic, message.time_ms, message.key.size(),
                               message.key, message.value.value_or("")))
      .substr(0, digits);
}

std::string position_id(Position position) {
  return fmt::format("{}:{}:{}", position.topic, position.partition, position.offset);
}

// The longest topic names are cut so that the id fits. The fingerprint covers the whole name.
std::string fingerprint_id(Position position, std::string_view fingerprint) {
  constexpr std::size_t topic_bytes = 200;
  position.topic = position.topic.substr(0, topic_bytes);
  return fmt::format("{}:{}", position_id(position), fingerprint);
}

// Retention and compaction only raise the first offset. A mirror of the topic may have other offsets, but it
// starts with the same message or an older one.
bool is_recreated(const FirstMessage& before, const FirstMessage& now) {
  return now.offset <= before.offset && now.fingerprint != before.fingerprint &&
         now.time_ms >= before.time_ms;
}

}  // namespace hotrow::kafka
