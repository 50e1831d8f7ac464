#pragma once

#include <functional>
#include <optional>
#include <string>

namespace CLI {
class App;
}

namespace hotrow::cli {

// Runs a command, once its flags are parsed, and gives the exit status. An exception that it throws is
// printed, and the status is 1.
using Action = std::function<int()>;

// Each describes itself and its flags to `command`, and returns what runs it.
Action demo_command(CLI::App& command);
Action init_command(CLI::App& command);
Action serve_command(CLI::App& command);
Action check_command(CLI::App& command);
Action migrate_command(CLI::App& command);
Action rename_command(CLI::App& command);
Action retire_command(CLI::App& command);
Action accept_command(CLI::App& command);
Action lock_command(CLI::App& command);
Action race_command(CLI::App& command);

// Flags that several commands have. What they return gives the value after parsing.
std::function<std::string()> config_flag(CLI::App& command);
std::function<std::optional<std::string>()> listen_flag(CLI::App& command);

}  // namespace hotrow::cli
