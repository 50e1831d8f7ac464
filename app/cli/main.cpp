#include <array>
#include <csignal>
#include <cstdio>
#include <map>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "app/cli/command.hpp"
#include "base/text.hpp"

namespace hotrow::cli {
namespace {

constexpr int usage_status = 2;

struct Command {
  const char* name;
  Action (*declare)(CLI::App&);
};

constexpr std::array commands{
    Command{"demo", demo_command},   Command{"init", init_command},       Command{"serve", serve_command},
    Command{"check", check_command}, Command{"migrate", migrate_command}, Command{"lock", lock_command},
};

// The flags and commands that `app` takes.
std::vector<std::string> words_of(const CLI::App& app) {
  std::vector<std::string> words;
  for (const CLI::Option* flag : app.get_options()) words.push_back(flag->get_name());
  for (const CLI::App* command : app.get_subcommands({})) words.push_back(command->get_name());
  return words;
}

std::string describe_stray(const CLI::App& app, const std::string& argument) {
  const std::string word = argument.substr(0, argument.find('='));  // the value may be a secret
  const char* const kind = word.starts_with('-') ? "flag" : app.get_parent() ? "argument" : "command";
  const auto meant = nearest(word, words_of(app));
  return fmt::format("unknown {} \"{}\"{}", kind, word,
                     meant ? fmt::format("; did you mean \"{}\"?", *meant) : "");
}

int refuse_usage(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App& chosen = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  const CLI::App& confused = app.remaining_size() > 0 ? app : chosen;
  const std::vector<std::string> strays = confused.remaining();
  fmt::print(
      stderr, "hotrow: {}\nTry \"hotrow{} --help\".\n",
      strays.empty() || strays.front() == "--" ? error.what() : describe_stray(confused, strays.front()),
      &chosen == &app ? "" : " " + chosen.get_name());
  return usage_status;
}

int run(int argc, char** argv) {
  CLI::App app("Correct and fast changes to contended database rows.", "hotrow");
  app.set_version_flag("-V,--version", "hotrow " HOTROW_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  std::map<const CLI::App*, Action> actions;
  for (const auto& [name, declare] : commands) {
    CLI::App* const command = app.add_subcommand(name)->group("Commands");
    actions[command] = declare(*command);
  }
  try {
    app.parse(argc, argv);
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
