#pragma once

#include <string>

#include "app/cli/starter/scan.hpp"

namespace hotrow::starter {

// The text of the config. A ${NAME} in `url` is left for the environment to fill in.
std::string render(const std::string& url, const SchemaScan& scan);

}  // namespace hotrow::starter
