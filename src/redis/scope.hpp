#pragma once

#include "base/scope.hpp"

namespace hotrow::redis {

using hotrow::Backoff;
using hotrow::Scope;

inline Error closed_error() { return {Code::unavailable, "the Redis client is closed"}; }

}  // namespace hotrow::redis
