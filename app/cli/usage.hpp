#pragma once

#include <CLI/CLI.hpp>

namespace hotrow::cli {

inline constexpr int usage_status = 2;

// Says on stderr what is wrong with the command line, and what may have been meant. Gives usage_status.
int refuse_usage(const CLI::App& app, const CLI::ParseError& error);

}  // namespace hotrow::cli
