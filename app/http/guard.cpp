#include "app/http/guard.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>
#include <openssl/crypto.h>

namespace hotrow::http {
namespace {

bool same_but_for_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

bool is_same_origin(std::string_view origin, std::string_view host) {
  const auto scheme_end = origin.find("://");
  return scheme_end != std::string_view::npos && same_but_for_case(origin.substr(scheme_end + 3), host);
}

bool names_loopback(std::string_view host) {
  const std::string_view name = host.substr(0, host.starts_with('[') ? host.find(']') + 1 : host.find(':'));
  if (name.starts_with("127.")) return name.find_first_not_of("0123456789.") == std::string_view::npos;
  return name == "[::1]" || same_but_for_case(name, "localhost");
}

std::string_view bearer_token(std::string_view authorization) {
  constexpr std::string_view scheme = "Bearer ";
  if (!same_but_for_case(authorization.substr(0, scheme.size()), scheme)) return {};
  return authorization.substr(
      std::min(authorization.find_first_not_of(' ', scheme.size()), authorization.size()));
}

bool is_same_key(std::string_view token, std::string_view key) {
  return token.size() == key.size() && CRYPTO_memcmp(token.data(), key.data(), token.size()) == 0;
}

}  // namespace

std::optional<Error> check_source(const Request& request, const ServerConfig& server) {
  if (!request.origin.empty() && !is_same_origin(request.origin, request.host)) {
    return Error(Code::forbidden, "the Origin header differs from Host");
  }
  if (!server.has_keys() && !request.host.empty() && !names_loopback(request.host)) {
    return Error(Code::forbidden,
                 "the Host header must be localhost or a loopback address, unless "
                 "server.api_key is set");
  }
  return std::nullopt;
}

Result<Role> authenticate(const Request& request, const ServerConfig& server) {
  if (!server.has_keys()) return Role::admin;
  const std::string_view token = bearer_token(request.authorization);
  if (token.empty()) return Error(Code::unauthorized, "send the API key as Authorization: Bearer KEY");
  std::optional<Role> role;
  if (is_same_key(token, server.api_key)) role = Role::admin;
  for (const auto& [name, entry] : server.keys) {
    if (is_same_key(token, entry.key)) role = entry.role;
  }
  if (!role) return Error(Code::unauthorized, "the API key is wrong");
  return *role;
}

std::optional<Error> check_role(Role role, Access access) {
  const Role needed = access == Access::admin   ? Role::admin
                      : access == Access::write ? Role::write
                                                : Role::read;
  if (role >= needed) return std::nullopt;
  return Error(Code::forbidden,
               fmt::format("this needs the role {}, and the API key has {}", name_of(needed), name_of(role)));
}

std::string_view name_of(Role role) {
  return role == Role::admin ? "admin" : role == Role::write ? "write" : "read";
}

}  // namespace hotrow::http
