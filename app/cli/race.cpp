#include "app/race/race.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/monitor/logs.hpp"
#include "base/text.hpp"
#include "config/environment.hpp"
#include "sql/check.hpp"

namespace hotrow::cli {
namespace {

void require_among(const std::string& name, const std::vector<std::string>& names, std::string_view kind) {
  if (std::ranges::count(names, name) > 0) return;
  const auto meant = nearest(name, names);
  throw CLI::ValidationError(fmt::format("unknown {} \"{}\"; {}", kind, name,
                                         meant ? fmt::format("did you mean \"{}\"?", *meant)
                                               : fmt::format("choose from {}", fmt::join(names, ", "))));
}

void add_count(CLI::App& command, const char* flag, std::int64_t& count, const char* description,
               std::int64_t least, std::int64_t most) {
  const auto read = [=, &count](const std::string& text) {
    const auto number = parse_integer<std::int64_t>(text);
    if (!number || *number < least || *number > most)
      throw CLI::ValidationError(fmt::format("{} must be a whole number from {} to {}", flag, least, most));
    count = *number;
  };
  command.add_option_function<std::string>(flag, read, description)->type_name("N");
}

void add_race_flags(CLI::App& command, race::Plan& plan) {
  race::Settings& settings = plan.settings;
  command.add_option("scenario", plan.scenario, "stock, views or cancel")->type_name("")->required();
  command
      .add_option("--database", settings.database, "As for database.url; by default a temporary SQLite file")
      ->type_name("URL");
  command.add_option("--redis", settings.redis, "As for redis.url; by default an embedded Redis")
      ->type_name("URL");
  command.add_option("--kafka", settings.kafka, "For the strategy kafka")->type_name("BROKERS");
  command
      .add_option("--search", settings.search, "Elasticsearch or OpenSearch, for the strategy search-events")
      ->type_name("URL");
  command.add_option("--strategies", plan.strategies, "Only these, in this order")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_count(command, "--requests", settings.requests, "For each strategy; by default 100", 1, 10'000'000);
  add_count(command, "--stock", settings.stock, "Units on sale; by default one for each request", 0,
            1'000'000'000);
  add_count(command, "--workers", settings.workers, "Requests under way at once, in all; by default 32", 1,
            1024);
  add_count(command, "--processes", settings.processes, "That share the workers; by default 2", 1, 64);
  command.add_flag("--json", plan.prints_json, "Print JSON in place of the table");
  command.add_option("--html", plan.html_file, "Also write a report with charts")->type_name("FILE");
}

// What depends on more than one flag.
void complete(race::Plan& plan, const CLI::App& command) {
  race::Settings& settings = plan.settings;
  require_among(plan.scenario, race::scenario_names(), "scenario");
  for (const std::string& name : plan.strategies)
    require_among(name, race::strategy_names(plan.scenario), "strategy");
  // As from a shell variable that is not set. It must not pass for a race on the default stores.
  for (const char* flag : {"--database", "--redis", "--kafka", "--search", "--html"}) {
    if (command.count(flag) > 0 && command[flag]->as<std::string>().empty())
      throw CLI::ValidationError(fmt::format("{} is empty", flag));
  }
  if (command.count("--stock") == 0) {
    settings.stock = settings.requests;
  } else if (plan.scenario != "stock") {
    throw CLI::ValidationError("--stock is only for the scenario stock");
  }
  if (command.count("--processes") == 0) settings.processes = std::min(settings.processes, settings.workers);
  if (settings.processes > settings.workers)
    throw CLI::ValidationError("--processes must not exceed --workers, which they share");
}

int run_race(race::Plan plan) {
  monitor::start_logs(monitor::LogFormat::text, log::Level::warning);
  race::Settings& settings = plan.settings;
  settings.database = config::expand_url(Setting("database.url"), settings.database);
  settings.redis = config::expand_url(Setting("redis.url"), settings.redis);
  settings.search = config::expand_url(Setting("search.url"), settings.search);
  return race::run(plan);
}

}  // namespace

Action race_command(CLI::App& command) {
  command.description("Compare strategies for a hot row, on scratch tables");
  const auto plan = std::make_shared<race::Plan>();
  add_race_flags(command, *plan);
  command.callback([plan, &command] { complete(*plan, command); });
  return [plan] {
    int status = 0;
    if (const auto bad = sql::catch_bad_setting([&] { status = run_race(*plan); })) {
      const std::string flag = bad->setting.substr(0, bad->setting.find('.'));
      throw Exception(Code::invalid_config, fmt::format("--{}: {}; {}", flag, bad->what(), bad->fix));
    }
    return status;
  };
}

}  // namespace hotrow::cli
