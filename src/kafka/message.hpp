// What the relay sends for an event. These rules are pure.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hotrow/config.hpp"
#include "hotrow/event.hpp"

namespace hotrow::kafka {

// It refers to the event and the target that it was made from.
struct Message {
  std::string_view key;
  std::string value;
  std::vector<std::pair<std::string_view, std::string>> headers;
};

// One at a time, since thousands of lines may each repeat a large `data`.
void for_each_message(const PublishConfig& target, const Event& event,
                      const std::function<void(const Message&)>& send);

}  // namespace hotrow::kafka
