#include "redis/url.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/split.hpp>
#include <boost/url/parse.hpp>
#include <fmt/core.h>

#include "base/setting.hpp"
#include "base/text.hpp"

namespace hotrow::redis {
namespace {

namespace urls = boost::urls;

struct Scheme {
  std::string_view start;
  Url::Kind kind;
  bool tls;
};

constexpr std::string_view unix_scheme = "unix:";
constexpr std::array<Scheme, 6> network_schemes{{
    {"redis://", Url::Kind::standalone, false},
    {"rediss://", Url::Kind::standalone, true},
    {"redis+sentinel://", Url::Kind::sentinel, false},
    {"rediss+sentinel://", Url::Kind::sentinel, true},
    {"redis+cluster://", Url::Kind::cluster, false},
    {"rediss+cluster://", Url::Kind::cluster, true},
}};

[[noreturn]] void refuse_malformed() {
  refuse_url("the URL is malformed",
             "write it as redis://user:password@host:6379/0, and percent-encode characters such as @ / ? # "
             "in the password");
}

urls::url_view parse_generic(std::string_view text) {
  const auto view = urls::parse_uri(text);
  if (!view || view->has_fragment()) refuse_malformed();
  return *view;
}

Address read_address(std::string_view text, std::uint16_t default_port) {
  const auto view = urls::parse_authority(text);
  if (!view || view->host_address().empty()) refuse_malformed();
  if (view->has_port() && view->port_number() == 0) refuse_malformed();
  // Messages would show the "host" in host:6379,password=secret.
  if (text.find('=') != std::string_view::npos) refuse_malformed();
  return {.host = view->host_address(), .port = view->has_port() ? view->port_number() : default_port};
}

// As for redis-cli, a lone word before the @ is the password.
Login read_login(const urls::url_view& view) {
  if (!view.has_password()) return {.password = view.user()};
  return {.user = view.user(), .password = view.password()};
}

int read_database(std::string_view text) {
  const auto number = parse_integer<int>(text);
  if (!number || *number < 0) refuse_url("the database is not a number", "give one such as 0, or none");
  return *number;
}

void read_path(Url& url, const urls::url_view& view) {
  std::vector<std::string> parts(view.segments().begin(), view.segments().end());
  std::erase(parts, "");
  if (url.kind == Url::Kind::sentinel) {
    if (parts.empty()) {
      refuse_url("the URL does not name the primary", "add its name, as in redis+sentinel://host:26379/name");
    }
    url.primary_name = parts.front();
    parts.erase(parts.begin());
  }
  if (parts.size() > 1) refuse_malformed();
  if (!parts.empty()) url.login.database = read_database(parts.front());
}

void read_parameters(Url& url, const urls::url_view& view, const std::filesystem::path& folder) {
  const bool sentinel = url.kind == Url::Kind::sentinel;
  for (const auto parameter : view.encoded_params()) {
    const std::string name = parameter.key.decode();
    const std::string value = parameter.value.decode();
    if (name == "db") {
      url.login.database = read_database(value);
    } else if (name == "ca" && url.tls) {
      url.tls->ca = folder / value;
    } else if (name == "certificate" && url.tls) {
      url.tls->certificate = folder / value;
    } else if (name == "key" && url.tls) {
      url.tls->key = folder / value;
    } else if (name == "sentinel_user" && sentinel) {
      url.sentinel_login.user = value;
    } else if (name == "sentinel_password" && sentinel) {
      url.sentinel_login.password = value;
    } else {
      refuse_url("the URL has a parameter that its scheme does not take",
                 "use db; with rediss also ca, certificate and key; with sentinel also sentinel_user and "
                 "sentinel_password");
    }
  }
}

Url parse_unix(std::string_view text, const std::filesystem::path& folder) {
  const urls::url_view view = parse_generic(text);
  if (!view.encoded_host().empty() || view.path().empty()) {
    refuse_url("the URL names no socket", "write it as unix:///path/to/redis.sock");
  }
  Url url{.addresses = {Address{.host = folder / view.path()}}, .login = read_login(view)};
  read_parameters(url, view, folder);
  return url;
}

// A list of hosts is beyond a URL's grammar, so it is taken out first.
Url parse_network(const Scheme& scheme, std::string_view text, const std::filesystem::path& folder) {
  const std::size_t end = std::min(text.find_first_of("/?#", scheme.start.size()), text.size());
  const std::size_t at = text.substr(0, end).rfind('@');
  const std::size_t start = at == std::string_view::npos ? scheme.start.size() : at + 1;
  if (text.find('@', end) != std::string_view::npos) refuse_malformed();
  std::vector<std::string> hosts;
  boost::split(hosts, text.substr(start, end - start), [](char c) { return c == ','; });
  const std::string without_hosts = std::string(text).erase(start, end - start);
  const urls::url_view view = parse_generic(without_hosts);

  Url url{.kind = scheme.kind, .login = read_login(view)};
  if (scheme.tls) url.tls.emplace();
  const std::uint16_t default_port = url.kind == Url::Kind::sentinel ? 26379 : 6379;
  for (const std::string& host : hosts) url.addresses.push_back(read_address(host, default_port));
  read_path(url, view);
  read_parameters(url, view, folder);
  if (url.kind == Url::Kind::standalone && hosts.size() > 1) {
    refuse_url("the URL names several hosts", "give one, or use redis+sentinel:// or redis+cluster://");
  }
  if (url.kind == Url::Kind::cluster && url.login.database != 0) {
    refuse_url("a cluster has only database 0", "leave the number out");
  }
  return url;
}

}  // namespace

Url parse_url(std::string_view text, const std::filesystem::path& folder) {
  if (text == "embedded") return {.kind = Url::Kind::embedded};
  if (text.starts_with(unix_scheme)) return parse_unix(text, folder);
  for (const Scheme& scheme : network_schemes) {
    if (text.starts_with(scheme.start)) return parse_network(scheme, text, folder);
  }
  refuse_url("the URL is not one of Redis",
             "start it with redis://, rediss://, unix://, redis+sentinel:// or redis+cluster://, or write "
             "\"embedded\"");
}

void refuse_url(const std::string& problem, std::string fix) {
  Setting("redis.url").refuse(problem, std::move(fix));
}

void refuse_unreachable(const Error& cause) {
  constexpr auto fix = "start Redis, or correct the URL";
  if (cause.cause == Error::Cause::bad_settings) refuse_url(cause.detail, fix);
  throw StoreDown("redis.url", cause.detail, fix);
}

}  // namespace hotrow::redis
