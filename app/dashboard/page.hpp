#pragma once

#include "app/http/route.hpp"

namespace hotrow::dashboard {

// The dashboard's files. They hold no data, so they need no API key.
http::Routes page_routes();

}  // namespace hotrow::dashboard
