#include <array>
#include <csignal>
#include <cstdio>
#include <map>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "app/cli/command.hpp"
#include "app/cli/usage.hpp"

namespace hotrow::cli {
namespace {

struct Command {
  const char* name;
  Action (*declare)(CLI::App&);
};

constexpr std::array commands{
    Command{"demo", demo_command},     Command{"init", init_command},       Command{"serve", serve_command},
    Command{"check", check_command},   Command{"migrate", migrate_command}, Command{"rename", rename_command},
    Command{"retire", retire_command}, Command{"accept", accept_command},   Command{"lock", lock_command},
    Command{"race", race_command},
};

void add_version_flag(CLI::App& app) {
  app.set_version_flag("-V,--version", "hotrow " HOTROW_VERSION, "Print the version and exit");
}

// Last first, as CLI11 takes them. `help serve` stands for `serve --help`.
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> arguments(std::reverse_iterator(argv + argc), std::reverse_iterator(argv + 1));
  if (arguments.empty() || arguments.back() != "help") return arguments;
  arguments.pop_back();
  // Anything else is a slip, which --help would hide.
  if (arguments.empty() || std::ranges::count(commands, arguments.back(), &Command::name) > 0)
    arguments.insert(arguments.begin(), "--help");
  return arguments;
}

int run(int argc, char** argv) {
  CLI::App app("Correct and fast changes to contended database rows.", "hotrow");
  add_version_flag(app);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.require_subcommand(0, 1);
  std::map<const CLI::App*, Action> actions;
  for (const auto& [name, declare] : commands) {
    CLI::App* const command = app.add_subcommand(name)->group("Commands");
    add_version_flag(*command);
    actions[command] = declare(*command);
  }
  app.footer(R"(Try "hotrow demo" first. "hotrow COMMAND --help" describes a command.)");
  try {
    app.parse(arguments_of(argc, argv));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return refuse_usage(app, error);
  }
  if (!app.get_subcommands().empty()) return actions.at(app.get_subcommands().front())();
  fmt::print(stderr, "{}", app.help());
  return usage_status;
}

}  // namespace
}  // namespace hotrow::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return hotrow::cli::run(argc, argv);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "hotrow: %s\n", failure.what());
    return 1;
  }
}
