#include <CLI/CLI.hpp>

#include "app/cli/command.hpp"
#include "app/cli/service.hpp"
#include "app/monitor/logs.hpp"

namespace hotrow::cli {
namespace {

// A flag whose values are the words of an enum, in its order. The first is the default.
template <class Enum>
auto choice_flag(CLI::App& command, const char* name, const char* variable, const std::string& help,
                 const std::vector<std::string>& words) {
  const CLI::Option* flag = command.add_option(name, help)
                                ->envname(variable)
                                ->check(CLI::IsMember(words))
                                ->default_str(words.front());
  return [flag, words] {
    return static_cast<Enum>(std::ranges::find(words, flag->as<std::string>()) - words.begin());
  };
}

}  // namespace

Action serve_command(CLI::App& command) {
  command.description("Run the HTTP service until SIGTERM; SIGHUP reloads");
  const auto file = config_flag(command);
  const auto listen = listen_flag(command);
  const CLI::Option* testing =
      command.add_flag("--testing")->description("Let tests reset hotrow and move its time on");
  const auto format = choice_flag<monitor::LogFormat>(command, "--log-format", "HOTROW_LOG_FORMAT",
                                                      "Of the lines on stderr", {"text", "json"});
  const auto level = choice_flag<log::Level>(command, "--log-level", "HOTROW_LOG_LEVEL",
                                             "The least that is logged", {"info", "warning", "error"});
  return [=] {
    monitor::start_logs(format(), level());
    try {
      run_service({.config_file = file(), .listen = listen(), .testing = testing->count() > 0});
    } catch (const Exception& failure) {
      if (format() == monitor::LogFormat::text) throw;
      log::error("{}", failure.what());
      return 1;
    }
    return 0;
  };
}

}  // namespace hotrow::cli
