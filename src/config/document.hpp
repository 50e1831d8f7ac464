#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "base/json.hpp"

namespace hotrow::config {

// A TOML file as a JSON tree. Each setting's line goes into `lines`. Throws Exception and BadSetting.
json::Value read_document(const std::filesystem::path& file, std::map<std::string, int>& lines);

}  // namespace hotrow::config
