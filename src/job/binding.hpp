#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hotrow/config.hpp"
#include "job/rules.hpp"
#include "net/endpoint.hpp"

namespace hotrow::job {

// A job with its schedule read and its handler found.
struct Binding {
  // Throws BadSetting.
  Binding(const Config& config, const std::string& name);

  // For `hotrow check`.
  std::string describe_next_ticks(Time now) const;

  Plan plan;
  std::optional<net::Endpoint> endpoint;  // of a `post`
  JobHandler handler;                     // of a `type`
};

// In the order of their names.
std::vector<Binding> bind_jobs(const Config& config);

}  // namespace hotrow::job
