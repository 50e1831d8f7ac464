#pragma once

#include <functional>
#include <optional>
#include <string>

#include "app/dashboard/monitored_server.hpp"

namespace hotrow::cli {

// Text to print below the line that says where the service listens, given that URL.
using Greeting = std::function<std::string(const std::string& url)>;

// What the command line adds to the config, at the start and at each reload.
struct ServiceOptions {
  std::string config_file;
  std::optional<std::string> listen;
  bool testing = false;
  dashboard::Shop shop = dashboard::Shop::real;
};

// Serves until SIGTERM or SIGINT, then finishes what is in flight. SIGHUP reloads the config. Throws
// Exception if it cannot start.
void run_service(const ServiceOptions& options, const Greeting& greeting = {});

}  // namespace hotrow::cli
