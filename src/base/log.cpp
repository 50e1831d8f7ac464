#include "base/log.hpp"

#include <array>
#include <cctype>

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

namespace hotrow::log {

void write(Level level, std::string_view message) {
  static const auto logger =
      spdlog::get("hotrow") ? spdlog::get("hotrow") : spdlog::stderr_color_mt("hotrow");
  constexpr std::array levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  std::string line;
  for (const char c : message) {
    const auto byte = static_cast<unsigned char>(c);
    line += std::iscntrl(byte) ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  logger->log(levels.at(static_cast<std::size_t>(level)), line);
}

}  // namespace hotrow::log
