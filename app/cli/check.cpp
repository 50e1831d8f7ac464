#include <algorithm>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "app/cli/command.hpp"
#include "app/http/server/server.hpp"
#include "config/validate.hpp"

namespace hotrow::cli {
namespace {

std::string_view label_of(Finding::Level level) {
  switch (level) {
    case Finding::Level::ok: return "ok";
    case Finding::Level::warning: return "warning";
    case Finding::Level::error: return "error";
  }
  return {};
}

std::vector<Finding> findings_of(const Config& config) {
  std::vector<Finding> findings = check(config);
  try {
    http::check_listen(config);
    if (!config.database && !config.redis) {
      Setting("database")
          .refuse("there is no store, so nothing to serve", "add a [database] or a [redis] section");
    }
  } catch (const BadSetting& bad) {
    findings.insert(findings.begin(), config::to_finding(config, bad));
  }
  return findings;
}

int report(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    fmt::print("{:8} {}: {}\n", label_of(finding.level), finding.subject, finding.text);
    if (!finding.fix.empty()) fmt::print("{:8} {}\n", "", finding.fix);
  }
  const auto errors = std::ranges::count(findings, Finding::Level::error, &Finding::level);
  fmt::print("{} {}\n", errors, errors == 1 ? "error" : "errors");
  return errors == 0 ? 0 : 1;
}

}  // namespace

Action check_command(CLI::App& command) {
  command.description("Validate the config against the live tables and Redis, changing nothing");
  return [file = config_flag(command)] { return report(findings_of(load_config(file()).value())); };
}

}  // namespace hotrow::cli
