#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/limits.hpp"
#include "hotrow/event.hpp"
#include "hotrow/result.hpp"

namespace hotrow::event {

// What a feature has to tell. The outbox gives it its id and time.
struct NewEvent {
  // A request is refused before it commits an event that could not be relayed.
  std::optional<Error> check_size() const {
    if (data.size() <= limits::event_bytes) return std::nullopt;
    return Error(Code::too_large,
                 "the request's event would exceed " + std::to_string(limits::event_bytes) + " bytes");
  }

  std::string_view type;  // a constant, such as "reservation.held"
  std::string subject;
  std::string data;  // JSON text on one line
  std::string traceparent;
};

// As a CloudEvent 1.0 in JSON.
std::string to_cloud_event(const Event& event);

}  // namespace hotrow::event
