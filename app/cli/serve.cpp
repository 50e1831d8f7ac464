#include <CLI/CLI.hpp>

#include "app/cli/command.hpp"
#include "app/cli/service.hpp"

namespace hotrow::cli {

Action serve_command(CLI::App& command) {
  command.description("Run the HTTP service until SIGTERM");
  const auto file = config_flag(command);
  const auto listen = listen_flag(command);
  return [=] {
    run_service(file(), listen());
    return 0;
  };
}

}  // namespace hotrow::cli
