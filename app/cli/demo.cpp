#include <cerrno>
#include <filesystem>
#include <fstream>
#include <ranges>

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "app/cli/command.hpp"
#include "app/cli/embedded.hpp"
#include "app/cli/service.hpp"
#include "base/text.hpp"
#include "sql/driver/driver.hpp"

namespace hotrow::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

void write_file(const fs::path& file, std::string_view text) {
  std::ofstream stream(file);
  if (!(stream << text << std::flush)) throw_errno();
}

void run_script(const fs::path& file, std::string_view script) {
  const auto connection = sql::reach({.engine = sql::Engine::sqlite, .database = file});
  for (const auto statement : std::views::split(script, std::string_view(";\n"))) {
    if (!statement.empty()) connection->run(std::string(statement.begin(), statement.end()));
  }
}

// Under another name until it is whole, so that an interrupted start leaves no half of a shop.
void create_shop(const fs::path& file) {
  const fs::path temporary = fs::path(file) += ".new";
  write_file(temporary, "");
  run_script(temporary, embedded::shop_sql);
  fs::remove(fs::path(file) += "-wal");  // SQLite would apply a deleted shop's log to the new one
  fs::rename(temporary, file);
}

void create_missing_files(const fs::path& folder) {
  try {
    fs::create_directories(folder);
    if (access(folder.c_str(), W_OK) != 0) throw_errno();
    if (!fs::exists(folder / "shop.db")) create_shop(folder / "shop.db");
    if (!fs::exists(folder / "hotrow.toml")) write_file(folder / "hotrow.toml", embedded::hotrow_toml);
  } catch (const std::system_error& failure) {
    throw Exception(Code::invalid_config,
                    fmt::format("cannot write to {}: {}; choose another folder with --dir", folder.string(),
                                failure.code().message()));
  }
}

std::string with_run(std::string_view text, const std::string& run) {
  return boost::replace_all_copy(std::string(text), "@RUN@", run);
}

std::string tour(const fs::path& folder, const std::string& url, const std::string& run) {
  std::string text = with_run(embedded::tour_txt, run);
  boost::replace_all(text, "@URL@", url);
  boost::replace_all(text, "@DIR@", folder.string());
  return text;
}

}  // namespace

Action demo_command(CLI::App& command) {
  command.description("Serve a sample shop, and print curl lines to try");
  const CLI::Option* dir = command.add_option("--dir", "Where the shop's files are kept")
                               ->type_name("DIR")
                               ->default_str("hotrow-demo");
  return [dir, listen = listen_flag(command)] {
    const fs::path folder = fs::current_path() / dir->as<std::string>();
    create_missing_files(folder);
    // Each start has ids and orders of its own, since an earlier start's are expired or cancelled.
    const std::string run = random_hex(3);
    run_script(folder / "shop.db", with_run(embedded::orders_sql, run));
    run_service({.config_file = folder / "hotrow.toml", .listen = listen(), .shop = dashboard::Shop::demo},
                [&](const std::string& url) { return tour(folder, url, run); });
    return 0;
  };
}

}  // namespace hotrow::cli
