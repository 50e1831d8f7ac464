#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/loop.hpp"
#include "hotrow/check.hpp"
#include "redis/reply.hpp"

namespace hotrow::redis {

// Asks every primary about whatever would break a promise, and changes nothing: an embedded server is neither
// started nor asked. A subject is a setting's dotted name. It blocks, and throws BadSetting as Client does.
std::vector<Finding> check(Loop& loop, const RedisConfig& config, const LocksConfig& locks,
                           const std::filesystem::path& folder);

// An error if the INFO of the server called `name` shows that it evicts keys when it is full, and a warning
// if it would once it had a memory limit.
std::optional<Finding> check_eviction(const std::string& name, const Reply& info);

}  // namespace hotrow::redis
