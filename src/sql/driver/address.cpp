#include <boost/algorithm/string/predicate.hpp>
#include <boost/url/parse.hpp>
#include <fmt/format.h>

#include "base/setting.hpp"
#include "sql/driver/driver.hpp"

namespace hotrow::sql {
namespace {

// The URL itself is never quoted, since it may hold a password.
[[noreturn]] void refuse_url(const std::string& problem, std::string mend) {
  Setting("database.url").refuse(problem, std::move(mend));
}

constexpr auto url_forms =
    "write mysql://user:password@host:3306/name, postgresql://user:password@host:5432/name or sqlite:file.db";

Address sqlite_address(std::string_view path, const std::filesystem::path& folder) {
  if (path.starts_with("//")) path.remove_prefix(2);
  if (path.empty() || path == ":memory:") refuse_url("SQLite needs a file", "write sqlite:file.db");
  return {.engine = Engine::sqlite, .database = std::filesystem::absolute(folder / path).lexically_normal()};
}

// A wrong separator leaves the password inside a name or another value, which messages show.
bool swallows_password(std::string_view text) { return boost::icontains(text, "password="); }

Address server_address(Engine engine, std::string_view text, const std::filesystem::path& folder) {
  const auto url = boost::urls::parse_uri(text);
  // An unescaped / ? or # in a password ends the host early, and would have the rest of it shown as a name.
  if (!url || !url->has_authority() || url->has_fragment() || url->encoded_path().find('@') != text.npos ||
      (url->has_port() && url->port_number() == 0) ||
      (!url->has_userinfo() && url->path().empty() && url->has_query())) {
    refuse_url("it is not a valid URL",
               "percent-encode any @ : / ? # % or space in the password, as %40 for @");
  }
  Address address{.engine = engine,
                  .host = url->host_address(),
                  .port = url->port_number(),
                  .user = url->user(),
                  .password = url->password(),
                  .database = url->path().erase(0, 1)};
  if (swallows_password(address.host) || swallows_password(address.user))
    refuse_url("its host or its user has a password in it", url_forms);
  if (swallows_password(address.database)) refuse_url("its parameters do not start with ?", url_forms);
  for (const auto& parameter : url->params()) {
    if (parameter.key.empty() && !parameter.has_value) continue;
    if (!parameter.key.ends_with("password") && swallows_password(parameter.value))
      refuse_url("its parameters are not joined by &", "write ?user=NAME&password=${VARIABLE}");
    // A stray & would have a part of the password shown as a name.
    if (!parameter.has_value)
      refuse_url("a parameter has no value", "write name=value, and %26 for & in a password");
    const auto [place, is_new] = address.parameters.emplace(parameter.key, parameter.value);
    if (!is_new && place->second != parameter.value)
      refuse_url(fmt::format("the parameter \"{}\" is given twice", parameter.key), "keep one");
  }
  if (auto host = address.parameters.extract("host")) address.host = host.mapped();
  if (auto user = address.parameters.extract("user")) address.user = user.mapped();
  if (auto password = address.parameters.extract("password")) address.password = password.mapped();
  if (address.database.empty()) refuse_url("it names no database", url_forms);
  address.tls = take_tls(address, folder);
  return address;
}

void require_known_to_mysql(const Address& address) {
  std::vector<std::string> unknown;
  for (const auto& [name, value] : address.parameters) {
    if (name != "socket") unknown.push_back(name);
  }
  if (unknown.empty()) return;
  const bool names_zone =
      address.parameters.contains("serverTimezone") || address.parameters.contains("connectionTimeZone");
  refuse_url(fmt::format("the parameter{} \"{}\" {} not supported", unknown.size() > 1 ? "s" : "",
                         fmt::join(unknown, R"(", ")"), unknown.size() > 1 ? "are" : "is"),
             fmt::format("use only socket, ssl-mode, ssl-ca, ssl-cert and ssl-key{}",
                         names_zone ? ", and give the time zone as database.zone" : ""));
}

bool is_plain_name(const std::string& name) {
  constexpr std::size_t longest = 32;  // PostgreSQL would cut names short at 63 bytes
  return name.size() <= longest && name.front() >= 'a' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == name.npos;
}

}  // namespace

Address parse_address(std::string_view url, const std::filesystem::path& folder) {
  if (url.starts_with("jdbc:")) url.remove_prefix(5);
  const std::string_view scheme = url.substr(0, url.find(':') + 1);
  if (scheme == "sqlite:") return sqlite_address(url.substr(scheme.size()), folder);
  if (scheme == "postgresql:" || scheme == "postgres:") return server_address(Engine::postgres, url, folder);
  if (scheme != "mysql:" && scheme != "mariadb:")
    refuse_url("it names no database that hotrow knows", url_forms);
  Address address = server_address(Engine::mysql, url, folder);
  require_known_to_mysql(address);
  return address;
}

Address address_of(const DatabaseConfig& config, const std::filesystem::path& folder) {
  const std::string& prefix = config.table_prefix;
  if (!prefix.ends_with('_') || !is_plain_name(prefix)) {
    Setting("database.table_prefix")
        .refuse("it is not a plain name", "use up to 32 of a-z, 0-9 and _, with a letter first and _ last");
  }
  Address address = parse_address(config.url, folder);
  address.table_prefix = prefix;
  address.own_schema = config.schema;
  if (config.schema.empty()) return address;
  if (address.engine == Engine::sqlite)
    Setting("database.schema").refuse("SQLite has no schemas", "remove it");
  if (!is_plain_name(config.schema))
    Setting("database.schema")
        .refuse("it is not a plain name", "use up to 32 of a-z, 0-9 and _, with a letter first");
  return address;
}

std::string Address::describe() const {
  if (engine == Engine::sqlite) return "the SQLite file " + database;
  return fmt::format("the {} database \"{}\" at {}{}", engine == Engine::mysql ? "MySQL" : "PostgreSQL",
                     database, host.empty() ? "localhost" : host, port == 0 ? "" : fmt::format(":{}", port));
}

}  // namespace hotrow::sql
