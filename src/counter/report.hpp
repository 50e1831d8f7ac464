#pragma once

#include <span>
#include <string>

#include "counter/rules.hpp"

namespace hotrow::counter {

// Logs the counts that have not reached their rows, in one line for each reason.
void report(const std::string& counter, std::span<const Plan::Drop> drops, const DeferredCounts& deferred);

}  // namespace hotrow::counter
