#include <cerrno>
#include <cstdio>
#include <system_error>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "app/cli/command.hpp"
#include "hotrow/client.hpp"

namespace hotrow::cli {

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

}  // namespace hotrow::cli
