#pragma once

#include "app/http/route.hpp"

namespace hotrow::monitor {

class Monitor;

// /metrics. Every label's values come from the config or from a fixed list, and none from a request.
http::Route metrics_route(Monitor& monitor);

}  // namespace hotrow::monitor
