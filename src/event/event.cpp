#include "event/event.hpp"

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/time.hpp"

namespace hotrow::event {

// Sources, types and a valid traceparent need no escaping.
std::string to_cloud_event(const Event& event) {
  const std::string trace = event.traceparent.empty() ? "" : R"("traceparent":")" + event.traceparent + "\",";
  return fmt::format(R"({{"specversion":"1.0","id":"{}","source":"{}","type":"{}","subject":{},"time":"{}",)"
                     R"("datacontenttype":"application/json",{}"data":{}}})",
                     event.id, event.source, event.type, json::write(json::from(event.subject)),
                     format_time(event.time), trace, event.data);
}

}  // namespace hotrow::event
