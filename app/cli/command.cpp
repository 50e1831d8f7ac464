#include "app/cli/command.hpp"

#include <CLI/CLI.hpp>

namespace hotrow::cli {

std::function<std::string()> config_flag(CLI::App& command) {
  const CLI::Option* flag =
      command.add_option("-c,--config", "The config file")->type_name("FILE")->default_str("hotrow.toml");
  return [flag] { return flag->as<std::string>(); };
}

std::function<std::optional<std::string>()> listen_flag(CLI::App& command) {
  const CLI::Option* flag =
      command.add_option("--listen", "In place of server.listen; port 0 takes any free one")
          ->type_name("HOST:PORT");
  return [flag] { return *flag ? std::optional(flag->as<std::string>()) : std::nullopt; };
}

}  // namespace hotrow::cli
