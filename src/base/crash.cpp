#include "base/crash.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "base/assert.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace hotrow {

void fail_assertion(const char* condition, const char* file, int line) {
  log::error("a bug in hotrow: `{}` is false at {}:{}", condition, file, line);
  std::abort();
}

void crash_point(std::string_view name) {
  static const char* const setting = std::getenv("HOTROW_CRASH_AT");
  static std::atomic<int> reached = 0;
  if (!setting) return;
  const std::string_view wanted = setting;
  const auto colon = wanted.find(':');
  if (wanted.substr(0, colon) != name) return;
  if (++reached >= parse_integer<int>(wanted.substr(colon + 1)).value_or(1)) std::raise(SIGKILL);
}

}  // namespace hotrow
