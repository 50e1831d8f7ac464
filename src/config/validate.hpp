// What can be said of a Config without asking a store, whether it came from a file or from structs.
#pragma once

#include "base/setting.hpp"
#include "hotrow/check.hpp"

namespace hotrow::config {

// Throws BadSetting for the first setting that cannot work.
void validate(const Config& config);

// "hotrow.toml:12: ", or as much of that as is known. A setting that the file lacks gets the line of the
// table around it.
std::string place_of(const Config& config, std::string setting);
// The subject is `file:line: setting`.
Finding to_finding(const Config& config, const BadSetting& bad);
// An `invalid_config` that reads `file:line: setting: problem; fix`.
Error to_error(const Config& config, const BadSetting& bad);

}  // namespace hotrow::config
