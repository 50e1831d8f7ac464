// Finds the order in a message that a connector or a serializer has wrapped. These rules are pure.
#pragma once

#include <string_view>

#include "base/json.hpp"
#include "hotrow/config.hpp"

namespace hotrow::kafka {

// The JSON that the pointers of `intake` refer to. It may be behind Schema Registry's header, inside a
// string, or the `payload` of Kafka Connect's envelope. A wrapper is only removed while no pointer fits, and
// a message in which none ever does is returned as it is. Errors are those of json::parse.
Result<json::Value> unwrap(const IntakeConfig& intake, std::string_view message);

}  // namespace hotrow::kafka
