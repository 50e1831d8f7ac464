#include <algorithm>

#include <boost/algorithm/string.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <fmt/format.h>

#include "base/setting.hpp"
#include "base/text.hpp"
#include "sql/driver/url_parameters.hpp"

namespace hotrow::sql {
namespace {

constexpr auto url_forms =
    "write mysql://user:password@host:3306/name, postgresql://user:password@host:5432/name or sqlite:file.db";

// What comes before the hosts or the file, as in "jdbc:mysql:replication:" or "postgresql+psycopg2:".
struct Scheme {
  Engine engine = Engine::sqlite;
  bool is_jdbc = false;
  bool names_driver = false;  // as only SQLAlchemy does
  std::string_view database;  // the word for it
  std::string_view mode;      // what a JDBC driver does with several hosts
};

// Removes one of `words` and its colon from the start of `url`.
std::string_view take_prefix(std::string_view& url, Words words) {
  const std::string_view word = url.substr(0, url.find(':'));
  if (word.size() == url.size() || std::ranges::count(words, word) == 0) return {};
  url.remove_prefix(word.size() + 1);
  return word;
}

Engine engine_named(std::string_view word) {
  const auto is_among = [&](Words words) { return std::ranges::count(words, word) > 0; };
  if (is_among({"sqlite", "sqlite3", "file"})) return Engine::sqlite;
  if (is_among({"postgresql", "postgres", "pgsql", "postgis"})) return Engine::postgres;
  if (is_among({"mysql", "mariadb", "mysql2", "trilogy", "mysqlgis", "mysql-connector"}))
    return Engine::mysql;
  refuse_url("it names no database that hotrow knows", url_forms);
}

Scheme take_scheme(std::string_view& url) {
  Scheme scheme{.is_jdbc = take_prefix(url, {"jdbc", "r2dbc"}) == "jdbc"};
  take_prefix(url, {"p6spy", "log4jdbc", "aws-wrapper", "otel", "pool"});
  const auto colon = url.find(':');
  const std::string_view word = colon == std::string_view::npos ? "" : url.substr(0, colon);
  scheme.database = word.substr(0, word.find('+'));
  scheme.engine = engine_named(scheme.database);
  scheme.names_driver = scheme.database != word;
  if (word.ends_with("+srv")) refuse_url("hotrow does not look up SRV records", "name the primary's host");
  url.remove_prefix(colon + 1);
  if (scheme.engine == Engine::mysql)
    scheme.mode = take_prefix(url, {"loadbalance", "replication", "sequential", "failover", "aurora"});
  return scheme;
}

Address sqlite_address(const Scheme& scheme, std::string_view path, const std::filesystem::path& folder) {
  const auto resolved = [&](std::string_view file) {
    return std::filesystem::absolute(folder / file).lexically_normal().string();
  };
  const bool has_three_slashes = path.starts_with("///");
  if (path.starts_with("//")) path.remove_prefix(has_three_slashes && scheme.names_driver ? 3 : 2);
  take_prefix(path, {"file"});
  // SQLite's options only tune a driver. A file may have a ? in its name, though.
  if (std::error_code unreadable; !std::filesystem::exists(folder / path, unreadable))
    path = path.substr(0, path.find('?'));
  if (path.empty() || path == ":memory:" || path == "/:memory:")
    refuse_url("SQLite needs a file", "write sqlite:file.db");
  Address address{.engine = Engine::sqlite, .database = resolved(path)};
  if (has_three_slashes && !scheme.names_driver && path.starts_with('/') && !path.starts_with("//"))
    address.sqlalchemy_file = path.substr(1);
  return address;
}

// A wrong separator leaves the password inside a name or another value, which messages show.
bool swallows_password(std::string_view text) { return boost::icontains(text, "password="); }

[[noreturn]] void refuse_syntax() {
  refuse_url("it is not a valid URL",
             "percent-encode any @ : / ? # % or space in the password, as %40 for @");
}

std::vector<std::string> split_at_commas(std::string_view list) {
  std::vector<std::string> parts;
  return boost::split(parts, list, boost::is_any_of(","));
}

std::uint16_t parse_port(std::string_view text) {
  const auto port = parse_integer<std::uint16_t>(text).value_or(0);
  if (port == 0) refuse_syntax();
  return port;
}

// From "h1:5432,[::1],h3".
std::vector<Host> parse_hosts(std::string_view list) {
  if (swallows_password(list)) refuse_url("its host or its user has a password in it", url_forms);
  std::vector<Host> hosts;
  for (const std::string& text : split_at_commas(list)) {
    const auto host = boost::urls::parse_authority(text);
    if (!host) refuse_syntax();
    hosts.push_back({host->host_address(), host->has_port() ? parse_port(host->port()) : std::uint16_t{0}});
  }
  return hosts;
}

// The parameter `host` may hold a socket's folder, a bare IPv6 address or, from SQLAlchemy, a port too.
std::vector<Host> hosts_of_parameter(std::string_view list, std::uint16_t usual_port) {
  std::vector<Host> hosts;
  for (const std::string& text : split_at_commas(list)) {
    const bool has_port = !text.starts_with('/') && std::ranges::count(text, ':') == 1;
    hosts.push_back(has_port ? parse_hosts(text).front() : Host{text, usual_port});
  }
  return hosts;
}

// No URL parser takes a list of hosts, so they are cut out of `text`, which starts with "//".
std::vector<Host> take_hosts(std::string& text) {
  const auto end = std::min(text.find_first_of("/?#", 2), text.size());
  const auto at = text.rfind('@', end - 1);
  const auto start = at == std::string::npos ? 2 : at + 1;
  auto hosts = parse_hosts(std::string_view(text).substr(start, end - start));
  text.erase(start, end - start);
  return hosts;
}

// Drivers take quotes, braces and spaces in a parameter as they are.
std::string with_query_encoded(std::string_view text) {
  static constexpr auto plain = boost::urls::pchars + boost::urls::grammar::lut_chars("/?%#");
  const auto start = std::min(text.find('?'), text.size());
  std::string encoded(text.substr(0, start));
  for (const char c : text.substr(start))
    encoded += plain(c) ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  return encoded;
}

void add_parameter(Address& address, const boost::urls::param& parameter) {
  if (!parameter.key.ends_with("password") && swallows_password(parameter.value))
    refuse_url("its parameters are not joined by &", "write ?user=NAME&password=${VARIABLE}");
  // A stray & would have a part of the password shown as a name.
  if (!parameter.has_value && parameter.key != "ssl")
    refuse_url("a parameter has no value", "write name=value, and %26 for & in a password");
  const std::string value = parameter.has_value ? parameter.value : "true";
  const auto [place, is_new] = address.parameters.emplace(parameter.key, value);
  if (is_new || place->second == value) return;
  if (parameter.key != "host")
    refuse_url(fmt::format("the parameter \"{}\" is given twice", parameter.key), "keep one");
  place->second += ',' + value;
}

// These parameters override the parts of the URL.
void take_url_parts(Address& address) {
  auto& parameters = address.parameters;
  if (auto host = parameters.extract("host"))
    address.hosts = hosts_of_parameter(host.mapped(), address.hosts.front().port);
  if (auto user = parameters.extract("username")) address.user = user.mapped();
  if (auto user = parameters.extract("user")) address.user = user.mapped();
  if (auto password = parameters.extract("password")) address.password = password.mapped();
  if (auto database = parameters.extract("dbname")) address.database = database.mapped();
  if (address.engine == Engine::postgres || !parameters.contains("port")) return;
  const auto port = parse_port(parameters.extract("port").mapped());
  for (Host& host : address.hosts) host.port = port;
}

// Connector/J writes only to the first host, unless it is told that the others may take over.
void keep_writable_hosts(const Scheme& scheme, Address& address) {
  const bool others_take_over = is_any_of(take_value(address, {"failoverreadonly"}), {"false"});
  const bool is_failover = scheme.is_jdbc && scheme.database == "mysql" && scheme.mode.empty();
  if (scheme.mode == "replication" || (is_failover && !others_take_over)) address.hosts.resize(1);
}

Address server_address(const Scheme& scheme, std::string_view rest, const std::filesystem::path& folder) {
  if (!rest.starts_with("//")) refuse_syntax();
  std::string text = with_query_encoded(rest);
  Address address{.engine = scheme.engine, .hosts = take_hosts(text)};
  const auto url = boost::urls::parse_relative_ref(text);
  // An unescaped / ? or # in a password ends the host early, and would have the rest of it shown as a name.
  if (!url || url->has_fragment() || url->encoded_path().contains('@') ||
      (!url->has_userinfo() && url->path().empty() && url->has_query())) {
    refuse_syntax();
  }
  address.user = url->user();
  address.password = url->password();
  address.database = url->path().erase(0, 1);
  if (swallows_password(address.user) || std::ranges::any_of(address.hosts, swallows_password, &Host::name))
    refuse_url("its host or its user has a password in it", url_forms);
  if (swallows_password(address.database)) refuse_url("its parameters do not start with ?", url_forms);
  for (const auto& parameter : url->params()) {
    if (!parameter.key.empty() || parameter.has_value) add_parameter(address, parameter);
  }
  take_url_parts(address);
  if (address.database.empty()) refuse_url("it names no database", url_forms);
  keep_writable_hosts(scheme, address);
  apply_parameters(address, scheme.is_jdbc, folder);
  return address;
}

bool is_plain_name(const std::string& name) {
  constexpr std::size_t longest = 32;  // PostgreSQL would cut names short at 63 bytes
  return name.size() <= longest && name.front() >= 'a' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == name.npos;
}

}  // namespace

Address parse_address(std::string_view url, const std::filesystem::path& folder) {
  const Scheme scheme = take_scheme(url);
  return scheme.engine == Engine::sqlite ? sqlite_address(scheme, url, folder)
                                         : server_address(scheme, url, folder);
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
  std::vector<std::string> places;
  places.reserve(hosts.size());
  for (const auto& [name, port] : hosts)
    places.push_back((name.empty() ? "localhost" : name) + (port == 0 ? "" : fmt::format(":{}", port)));
  return fmt::format("the {} database \"{}\" at {}", engine == Engine::mysql ? "MySQL" : "PostgreSQL",
                     database, fmt::join(places, " or "));
}

}  // namespace hotrow::sql
