#pragma once

namespace hotrow {

// Logs the condition and where it stands, and aborts.
[[noreturn]] void fail_assertion(const char* condition, const char* file, int line);

}  // namespace hotrow

// States what only a bug of ours can make false, never bad input or an outage. It is checked in every build:
// hotrow keeps its promises through a crash, but not through running on in a wrong state.
#define HOTROW_ASSERT(condition) \
  ((condition) ? void() : ::hotrow::fail_assertion(#condition, __FILE__, __LINE__))
