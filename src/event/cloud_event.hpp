#pragma once

#include <string>

#include "hotrow/event.hpp"

namespace hotrow::event {

// As a CloudEvent 1.0 in JSON.
std::string to_cloud_event(const Event& event);

}  // namespace hotrow::event
