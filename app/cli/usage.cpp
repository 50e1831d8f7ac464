#include "app/cli/usage.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace hotrow::cli {
namespace {

using Words = std::vector<std::string>;

// Without --help and --version, which all have.
Words flags_of(const CLI::App& app) {
  Words flags;
  for (const CLI::Option* flag : app.get_options()) {
    const bool is_common = flag == app.get_help_ptr() || flag == app.get_version_ptr();
    if (flag->nonpositional() && !is_common) flags.push_back(flag->get_name());
  }
  return flags;
}

Words commands_of(const CLI::App& app) {
  Words names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  return names;
}

// A flag's value, or the rest of a URL, may be a secret.
std::string without_secret(const std::string& argument) {
  const auto end = argument.find_first_of("=:");
  return argument.substr(0, end) + (end != std::string::npos && argument[end] == ':' ? ":..." : "");
}

std::string advice_on(const std::string& word, const CLI::App& app) {
  const Words offered = app.get_parent() ? flags_of(app) : commands_of(app);
  Words known = offered;
  known.insert(known.end(), {"--help", "--version"});
  if (const auto meant = nearest(word, known)) return fmt::format("did you mean \"{}\"?", *meant);
  return fmt::format("the {} are {}", app.get_parent() ? "flags" : "commands", fmt::join(offered, ", "));
}

// `confused` was left with `argument`, and is either the command that was chosen or the program itself.
std::string describe_stray(const std::string& argument, const CLI::App& confused, const CLI::App& chosen) {
  const std::string word = without_secret(argument);
  if (&confused != &chosen && chosen.get_option_no_throw(word)) {
    return fmt::format("\"{}\" belongs after the command", word);
  }
  const char* const kind = word.starts_with('-') ? "flag" : confused.get_parent() ? "argument" : "command";
  return fmt::format("unknown {} \"{}\"; {}", kind, word, advice_on(word, confused));
}

}  // namespace

int refuse_usage(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App& chosen = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  // The command first, since its slip can leave the words after it to the program.
  const CLI::App& confused = chosen.remaining_size() > 0 ? chosen : app;
  const Words strays = confused.remaining();
  const bool has_stray = !strays.empty() && strays.front() != "--";
  fmt::print(stderr, "hotrow: {}\nTry \"hotrow{} --help\".\n",
             has_stray ? describe_stray(strays.front(), confused, chosen) : error.what(),
             &chosen == &app ? "" : " " + chosen.get_name());
  return usage_status;
}

}  // namespace hotrow::cli
