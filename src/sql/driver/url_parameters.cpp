#include "sql/driver/url_parameters.hpp"

#include <algorithm>

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

#include "base/setting.hpp"
#include "sql/time_form.hpp"

namespace hotrow::sql {
namespace {

std::string folded(std::string word) {
  std::erase_if(word, [](char c) { return c == '-' || c == '_'; });
  return boost::to_lower_copy(word, std::locale::classic());
}

bool only_tunes_a_driver(const std::string& name) {
  static constexpr std::string_view names =
      // Prisma, Supabase and node's drivers
      " connectionlimit pooltimeout connecttimeout sockettimeout pgbouncer statementcachesize supa workaround"
      " maxconnectionlifetime maxidleconnectionlifetime schema uselibpqcompat charset datestrings"
      " multiplestatements supportbignumbers bignumberstrings decimalnumbers waitforconnections queuelimit"
      " namedplaceholders enablekeepalive statementtimeout querytimeout idletimeout max prepare"
      // SQLAlchemy's and Django's drivers
      " useunicode binaryprefix readtimeout writetimeout localinfile autocommit authplugin usepure"
      " preparedstatementcachesize preparethreshold asyncfallback connmaxage connhealthchecks atomicrequests"
      " disableserversidecursors sqlmode"
      // Rails
      " pool timeout encoding collation reconnect preparedstatements checkouttimeout reapingfrequency"
      " advisorylocks statementlimit minmessages strict"
      // Go's drivers
      " parsetime interpolateparams multistatements poolmaxconns poolminconns defaultqueryexecmode"
      " binaryparameters"
      // Java's drivers, for a URL that has lost its "jdbc:"
      " characterencoding charactersetresults connectioncollation allowpublickeyretrieval autoreconnect"
      " rewritebatchedstatements rewritebatchedinserts allowmultiqueries zerodatetimebehavior tinyint1isbit"
      " uselegacydatetimecode usejdbccomplianttimezoneshift cacheprepstmts prepstmtcachesize"
      " prepstmtcachesqllimit useserverprepstmts createdatabaseifnotexist nullcatalogmeanscurrent"
      " useaffectedrows usecursorfetch maxreconnects profilesql logger applicationname stringtype"
      " tcpkeepalive logintimeout loadbalancehosts"
      // TLS options that hotrow's own rule overrides
      " enabledtlsprotocols tlsversions enabledsslprotocolsuites trustservercertificate"
      " disablesslhostnameverification sslnegotiation ";
  return names.find(' ' + folded(name) + ' ') != std::string_view::npos;
}

// Java's drivers have hundreds of options, and ignore those that they do not know. These could make the
// connection safer, or lead it to another server.
bool may_guard_the_connection(const std::string& name) {
  const std::string word = folded(name);
  return std::ranges::any_of(Words{"ssl", "tls", "keystore", "truststore", "socketfactory", "cloudsql"},
                             [&](std::string_view part) { return word.find(part) != std::string::npos; });
}

// The parameter's name in our own driver, if that has one for it.
std::optional<std::string> own_name(Engine engine, const std::string& name) {
  if (engine == Engine::mysql) {
    if (is_any_of(name, {"socket", "unixsocket", "socketpath", "localsocket"})) return "socket";
    return name == "sslmode" ? std::optional(name) : std::nullopt;
  }
  const std::vector<std::string> known = libpq_parameters();
  if (std::ranges::count(known, name) > 0) return name;
  const auto alike = std::ranges::find(known, folded(name), folded);
  return alike == known.end() || only_tunes_a_driver(name) ? std::nullopt : std::optional(*alike);
}

// Empty for a word that stands for the zone of the application's machine or of the server.
std::string checked_zone(std::string name) {
  if (is_any_of(name, {"", "local", "server", "system", "auto", "disable", "disabled"})) return {};
  std::ranges::replace(name, ' ', '+');  // a + that was not written as %2B
  if (find_zone(name)) return name;
  refuse_url(fmt::format("\"{}\" is not a time zone", name), "give an IANA name, such as Asia/Seoul");
}

// From "sql_mode='x',time_zone='+09:00'" or "SET time_zone = 'UTC'".
std::string zone_assigned_in(const std::string& assignments) {
  const auto name = boost::ifind_first(assignments, "time_zone");
  if (!name) return {};
  const std::string rest(name.end(), assignments.end());
  const auto start = std::min(rest.find_first_not_of(" ='\""), rest.size());
  const std::string zone = rest.substr(start, rest.find_first_of("'\",;", start) - start);
  return !zone.empty() && zone[0] >= '0' && zone[0] <= '9' ? '+' + zone : zone;
}

void take_mysql_zones(Address& address, bool is_jdbc) {
  // Go's time_zone is the session's. The timezone of node's drivers is the client's, and MariaDB's JDBC
  // driver gives its timezone to both.
  std::string session = zone_assigned_in(take_value(address, {"sessionvariables", "initcommand"}));
  if (auto given = address.parameters.extract("time_zone"))
    session = zone_assigned_in("time_zone=" + given.mapped());
  const bool sets_session = is_any_of(take_value(address, {"forceconnectiontimezonetosession"}), {"true"}) ||
                            (is_jdbc && address.parameters.contains("timezone"));
  const bool converts = !is_any_of(take_value(address, {"preserveinstants"}), {"false"});
  const std::string client = checked_zone(
      take_value(address, {"servertimezone", "connectiontimezone", "serverzoneid", "timezone", "loc"}));
  address.session_zone = sets_session && !client.empty() ? client : checked_zone(session);
  if (converts) address.client_zone = client;
}

// As PostgreSQL reads a list of names: those in double quotes keep their case.
std::vector<std::string> schemas_listed_in(const std::string& list) {
  std::vector<std::string> names;
  boost::split(names, list, boost::is_any_of(","));
  for (std::string& name : names) {
    boost::trim(name);
    name = name.starts_with('"') ? boost::trim_copy_if(name, boost::is_any_of("\""))
                                 : boost::to_lower_copy(name, std::locale::classic());
  }
  std::erase(names, "");
  return names;
}

void take_postgres_session(Address& address) {
  address.search_path =
      schemas_listed_in(take_value(address, {"currentschema", "searchpath", "schemasearchpath"}));
  if (const std::string schema = take_value(address, {"schema"}); !schema.empty())
    address.search_path = {schema};
  address.session_zone = take_value(address, {"timezone"});
  take_values(address, {"servertimezone"});  // copied from a MySQL URL, and ignored by PostgreSQL's drivers
  if (!is_any_of(take_value(address, {"targetservertype"}), {"", "any"}))
    address.parameters["target_session_attrs"] = "read-write";
}

// Prisma's sslcert is the server's authority, and libpq's the client's certificate.
void rename_prisma_certificate(Address& address) {
  const auto has = [&](const char* name) { return address.parameters.contains(name); };
  if (has("sslkey") || !(has("sslaccept") || has("schema") || has("connection_limit") || has("pgbouncer")))
    return;
  if (auto file = address.parameters.extract("sslcert"))
    address.parameters.emplace("sslrootcert", file.mapped());
}

[[noreturn]] void refuse_parameters(const std::vector<std::string>& names) {
  const bool is_one = names.size() == 1;
  refuse_url(fmt::format("the parameter{} \"{}\" {} not supported", is_one ? "" : "s",
                         fmt::join(names, R"(", ")"), is_one ? "is" : "are"),
             std::ranges::any_of(names, may_guard_the_connection)
                 ? "name a host, and give certificates as PEM files in sslrootcert, sslcert and sslkey"
                 : "correct the spelling, or remove what only tunes your application's driver");
}

void keep_own_parameters(Address& address, bool is_jdbc) {
  std::vector<std::string> unknown;
  for (const auto& [name, value] : std::exchange(address.parameters, {})) {
    if (const auto own = own_name(address.engine, name)) {
      address.parameters[*own] = value;
    } else if (!only_tunes_a_driver(name) && (!is_jdbc || may_guard_the_connection(name))) {
      unknown.push_back(name);
    }
  }
  if (!unknown.empty()) refuse_parameters(unknown);
}

}  // namespace

void refuse_url(const std::string& problem, std::string fix) {
  Setting("database.url").refuse(problem, std::move(fix));
}

bool is_any_of(const std::string& word, Words words) { return std::ranges::count(words, folded(word)) > 0; }

std::vector<std::string> take_values(Address& address, Words names) {
  std::vector<std::string> values;
  std::erase_if(address.parameters, [&](const auto& parameter) {
    const bool matches = is_any_of(parameter.first, names);
    if (matches) values.push_back(parameter.second);
    return matches;
  });
  return values;
}

std::string take_value(Address& address, Words names) {
  const auto values = take_values(address, names);
  return values.empty() ? "" : values.back();
}

void apply_parameters(Address& address, bool is_jdbc, const std::filesystem::path& folder) {
  rename_prisma_certificate(address);
  if (address.engine == Engine::mysql) {
    take_mysql_zones(address, is_jdbc);
  } else {
    take_postgres_session(address);
  }
  // Whatever starts with "ssl" would otherwise ask for TLS.
  take_values(address, {"sslfactory", "ssldisabled", "sslcheckhostname"});
  address.tls = take_tls(address, folder);
  keep_own_parameters(address, is_jdbc);
}

}  // namespace hotrow::sql
