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
#include "sql/database.hpp"

namespace hotrow::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

void write_file(const fs::path& file, std::string_view text) {
  std::ofstream stream(file);
  if (!(stream << text << std::flush)) throw_errno();
}

void fill_shop(const fs::path& file) {
  Loop loop;
  sql::Database database(loop, {.url = "sqlite:" + file.filename().string()}, file.parent_path());
  const auto connection = database.connect();
  for (const auto statement : std::views::split(embedded::shop_sql, std::string_view(";\n"))) {
    if (!statement.empty()) connection->run(std::string(statement.begin(), statement.end()));
  }
  database.close().get().value();
}

// Under another name until it is whole, so that an interrupted start leaves no half of a shop.
void create_shop(const fs::path& file) {
  const fs::path draft = fs::path(file) += ".new";
  write_file(draft, "");
  fill_shop(draft);
  fs::remove(fs::path(file) += "-wal");  // SQLite would apply a deleted shop's log to the new one
  fs::rename(draft, file);
}

void furnish(const fs::path& folder) {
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

// Each start has ids of its own, since an earlier start's hold may have expired.
std::string tour(const fs::path& folder, const std::string& url) {
  std::string text(embedded::tour_txt);
  boost::replace_all(text, "@URL@", url);
  boost::replace_all(text, "@RUN@", random_hex(3));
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
    furnish(folder);
    run_service(folder / "hotrow.toml", listen(), [&](const std::string& url) { return tour(folder, url); });
    return 0;
  };
}

}  // namespace hotrow::cli
