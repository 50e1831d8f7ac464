#include <cerrno>
#include <filesystem>

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "app/cli/command.hpp"
#include "app/cli/starter/render.hpp"
#include "config/environment.hpp"
#include "hotrow/client.hpp"
#include "sql/check.hpp"
#include "sql/driver/driver.hpp"

namespace hotrow::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_file(const fs::path& file, int cause) {
  throw Exception(Code::invalid_config, fmt::format("cannot create {}: {}; choose another file with --config",
                                                    file.string(), std::generic_category().message(cause)));
}

void create_file(const fs::path& file, std::string_view text, bool is_private) {
  const int descriptor =
      open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0666);
  if (descriptor < 0) refuse_file(file, errno);
  errno = ENOSPC;  // a short write sets none
  const bool is_whole = write(descriptor, text.data(), text.size()) == std::ssize(text);
  if (close(descriptor) == 0 && is_whole) return;
  const int cause = errno;
  fs::remove(file);
  refuse_file(file, cause);
}

// A relative path starts at the working folder on the command line, but at the file's folder in a config.
std::string url_for_file(const std::string& url, const sql::Address& address, const fs::path& file) {
  if (address.engine != sql::Engine::sqlite || url.starts_with("sqlite:/") || url.starts_with("${"))
    return url;
  const fs::path path = fs::proximate(address.database, fs::absolute(file).parent_path());
  return "sqlite:" + boost::replace_all_copy(path.string(), "${", "$${");
}

// Counters start on an embedded Redis, so they are left out where that cannot run.
void check_embedded_redis(starter::SchemaScan& scan, const fs::path& file) {
  for (const Finding& finding : check({.redis = RedisConfig{.url = "embedded"}, .file = file})) {
    if (finding.level != Finding::Level::error) continue;
    for (auto& [name, counter] : scan.counters) counter.refusal = finding.text + "; " + finding.fix;
  }
}

void summarize(const starter::SchemaScan& scan) {
  const auto list = [](std::string_view kind, const auto& proposals) {
    for (const auto& [name, proposal] : proposals) {
      fmt::print("{:9} {}.{}\n", proposal.is_active() ? "proposed" : "left out", kind, name);
    }
  };
  fmt::print("{:9} database.zone = {} ({})\n", "proposed", scan.zone.name, scan.zone.reason);
  for (const auto& [name, notes] : scan.recipes) fmt::print("{:9} {}\n", "recipe", name);
  list("stock", scan.pools);
  list("counters", scan.counters);
  for (const auto& [name, example] : scan.workflows) fmt::print("{:9} workflows.{}\n", "example", name);
}

void init(const std::string& url, const fs::path& file) {
  if (fs::exists(file)) refuse_file(file, EEXIST);
  const sql::Address address = sql::parse_address(config::expand_url(Setting("database.url"), url), {});
  starter::SchemaScan scan = starter::scan_schema(*sql::reach(address), address);
  check_embedded_redis(scan, file);
  // Also a parameter that hotrow ignores may hold one.
  const bool has_password = !address.password.empty() || address.parameters.contains("sslpassword") ||
                            boost::icontains(url, "password=");
  create_file(file, starter::render(url_for_file(url, address, file), scan), has_password);

  summarize(scan);
  fmt::print("Wrote {0}. Read it, and then run `hotrow check{1}` and `hotrow serve{1}`.\n", file.string(),
             file == "hotrow.toml" ? "" : " --config " + file.string());
  if (has_password && url.find("${") == std::string::npos) {
    fmt::print("It holds the database's password, so only you may read it.\n");
  }
}

}  // namespace

Action init_command(CLI::App& command) {
  command.description("Write a starter config from the live schema, overwriting nothing");
  const CLI::Option* url =
      command.add_option("--database", "mysql://, postgresql:// or sqlite:FILE; a ${NAME} in it is kept")
          ->type_name("URL")
          ->required();
  return [url, file = config_flag(command)] {
    if (const auto bad = sql::catch_bad_setting([&] { init(url->as<std::string>(), file()); })) {
      throw Exception(Code::invalid_config, fmt::format("--database: {}; {}", bad->what(), bad->fix));
    }
    return 0;
  };
}

}  // namespace hotrow::cli
