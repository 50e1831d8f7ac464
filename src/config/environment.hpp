#pragma once

#include <string>
#include <string_view>

#include "base/setting.hpp"

namespace hotrow::config {

// Fills in each ${NAME} from the environment, and refuses `setting` if one is not set. $${ gives a plain ${.
std::string expand(const Setting& setting, std::string_view text);

// The same, but what lands in a URL's user, password or query is percent-encoded, so it may hold anything.
std::string expand_url(const Setting& setting, std::string_view url);

}  // namespace hotrow::config
