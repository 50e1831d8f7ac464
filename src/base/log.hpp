// Messages go to the spdlog logger named "hotrow": the application's, if it has registered one.
#pragma once

#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace hotrow::log {

enum class Level { info, warning, error };

// Control characters are escaped, so a user's text cannot forge a line.
void write(Level level, std::string_view message);

// These three format a message and write() it. Any thread may call them.
template <class... Arguments>
void info(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write(Level::info, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write(Level::warning, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void error(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write(Level::error, fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace hotrow::log
