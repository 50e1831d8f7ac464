#pragma once

#include "app/dashboard/monitored_server.hpp"
#include "app/http/route.hpp"

namespace hotrow::monitor {
class Monitor;
}

namespace hotrow::dashboard {

// All that the dashboard shows, in one answer. Of the config it has only names and topics.
http::Route overview_route(monitor::Monitor& monitor, Shop shop);

}  // namespace hotrow::dashboard
