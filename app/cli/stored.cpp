// The commands that change what is stored: hotrow's tables, and the state of a pool, a workflow or a counter
// whose config has changed.
#include <cerrno>
#include <cstdio>
#include <system_error>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "app/cli/command.hpp"
#include "hotrow/client.hpp"

namespace hotrow::cli {
namespace {

std::function<std::string()> source_argument(CLI::App& command, const char* name, const char* help) {
  const CLI::Option* argument = command.add_option(name)->description(help)->required();
  return [argument] { return argument->as<std::string>(); };
}

}  // namespace

Action migrate_command(CLI::App& command) {
  command.description("Create or upgrade the hotrow_ tables");
  const auto file = config_flag(command);
  const CLI::Option* print =
      command.add_flag("--print")->description("Print the statements, and connect to nothing");
  return [=] {
    const Config config = load_config(file()).value();
    if (*print) {
      fmt::print("{}", migration_script(config).value());
      if (std::fflush(stdout) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot print the script");
    } else {
      migrate(config).value();
      fmt::print("hotrow's tables are up to date\n");
    }
    return 0;
  };
}

Action rename_command(CLI::App& command) {
  command.description("Move what is stored for a pool, workflow or counter to its new name");
  const auto file = config_flag(command);
  const auto from = source_argument(command, "OLD", "The name that the database has, such as stock.products");
  const auto to = source_argument(command, "NEW", "The name that the config has, such as stock.goods");
  return [=] {
    rename_source(load_config(file()).value(), from(), to()).value();
    fmt::print("{} is now {}\n", from(), to());
    return 0;
  };
}

Action retire_command(CLI::App& command) {
  command.description("Say that no config has a pool, workflow or counter any more");
  const auto file = config_flag(command);
  const auto name = source_argument(command, "NAME", "Such as stock.products");
  return [=] {
    retire_source(load_config(file()).value(), name()).value();
    fmt::print("{} is retired\n", name());
    return 0;
  };
}

Action accept_command(CLI::App& command) {
  command.description("Say that what is stored is right under the config's new settings");
  const auto file = config_flag(command);
  const auto name = source_argument(command, "NAME", "Such as stock.products");
  return [=] {
    accept_source(load_config(file()).value(), name()).value();
    fmt::print("{} now has the settings of this config\n", name());
    return 0;
  };
}

}  // namespace hotrow::cli
