#pragma once

#include <string>
#include <vector>

#include "hotrow/config.hpp"

namespace hotrow {

// One line of what `hotrow check` prints.
struct Finding {
  enum class Level {
    ok,
    warning,  // hotrow starts, but a promise may not hold or a call may fail
    error,    // the config cannot be served as it is
  };

  Level level = Level::ok;
  std::string subject;  // a setting, after its file and line where they are known
  std::string text;
  std::string fix;  // the suggested fix; empty when ok
};

// Validates the config against the live tables, Redis, Kafka and the search indexes, and changes nothing.
// Every problem is a finding, and one run reports all sections. It blocks, so call it from your own thread.
std::vector<Finding> check(const Config& config);

}  // namespace hotrow
