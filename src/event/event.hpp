#pragma once

#include <string>
#include <string_view>

namespace hotrow::event {

// What a feature has to tell. The outbox gives it its id and time.
struct Draft {
  std::string_view type;  // a constant, such as "reservation.held"
  std::string subject;
  std::string data;  // JSON text on one line
};

}  // namespace hotrow::event
