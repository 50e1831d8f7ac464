#pragma once

#include <string>

#include "hotrow/client.hpp"

namespace hotrow::search {

// Asks the index for one document, and blocks. Trouble is only a warning, since counts wait for the index.
Finding check(const std::string& subject, const CounterConfig::Search& config, Duration patience);

}  // namespace hotrow::search
