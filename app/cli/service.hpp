#pragma once

#include <functional>
#include <optional>
#include <string>

#include "app/dashboard/monitored_server.hpp"

namespace hotrow::cli {

// Text to print below the line that says where the service listens, given that URL.
using Greeting = std::function<std::string(const std::string& url)>;

// Serves until SIGTERM or SIGINT, then finishes what is in flight. Throws Exception if it cannot start.
void run_service(const std::string& config_file, const std::optional<std::string>& listen,
                 dashboard::Shop shop = dashboard::Shop::real, const Greeting& greeting = {});

}  // namespace hotrow::cli
