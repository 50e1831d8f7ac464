// The config as a whole: reading it, validating it, and placing its errors in the file.
#include <fmt/core.h>

#include "config/document.hpp"
#include "config/rules.hpp"
#include "config/sections.hpp"
#include "config/validate.hpp"

namespace hotrow::config {
namespace {

template <class T>
void validate_each(const Config& config, const Setting& group, const std::map<std::string, T>& named) {
  for (const auto& [name, settings] : named) {
    require_name(group / name, name);
    validate(config, group / name, settings);
  }
}

}  // namespace

void read(Section& section, Config& config) {
  section.field("server", config.server);
  section.field("database", config.database);
  section.field("redis", config.redis);
  section.field("locks", config.locks);
  section.field("limits", config.limits);
  section.field("kafka", config.kafka);
  section.field("rooms", config.rooms);
  section.field("stock", config.stock);
  section.field("counters", config.counters);
  section.field("workflows", config.workflows);
  section.field("jobs", config.jobs);
}

void validate(const Config& config) {
  validate(Setting("server"), config.server);
  if (config.database) validate(Setting("database"), *config.database);
  if (config.redis) validate(Setting("redis"), *config.redis);
  validate(config, Setting("locks"), config.locks);
  validate_each(config, Setting("limits"), config.limits);
  if (config.kafka) validate(Setting("kafka"), *config.kafka);
  validate_each(config, Setting("rooms"), config.rooms);
  validate_each(config, Setting("stock"), config.stock);
  validate_each(config, Setting("counters"), config.counters);
  validate_each(config, Setting("workflows"), config.workflows);
  validate_each(config, Setting("jobs"), config.jobs);
}

std::string place_of(const Config& config, std::string setting) {
  if (config.file.empty()) return {};
  while (!config.lines.contains(setting)) {
    const auto dot = setting.rfind('.');
    if (dot == std::string::npos) return fmt::format("{}: ", config.file.string());
    setting.resize(dot);
  }
  return fmt::format("{}:{}: ", config.file.string(), config.lines.at(setting));
}

Finding to_finding(const Config& config, const BadSetting& bad) {
  return {.level = Finding::Level::error,
          .subject = place_of(config, bad.setting) + bad.setting,
          .text = bad.what(),
          .fix = bad.fix};
}

Error to_error(const Config& config, const BadSetting& bad) {
  const Finding finding = to_finding(config, bad);
  return Error(Code::invalid_config, fmt::format("{}: {}; {}", finding.subject, finding.text, finding.fix));
}

}  // namespace hotrow::config

namespace hotrow {

Result<Config> load_config(const std::filesystem::path& file) {
  Config loaded;
  loaded.file = std::filesystem::current_path() / file;
  try {
    const json::Value document = config::read_document(loaded.file, loaded.lines);
    config::read(config::Entry{Setting(""), document}, loaded);
    config::validate(loaded);
    return loaded;
  } catch (const BadSetting& bad) {
    return config::to_error(loaded, bad);
  } catch (const Exception& exception) {
    return exception.error();
  }
}

}  // namespace hotrow
