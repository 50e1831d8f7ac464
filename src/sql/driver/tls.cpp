// One rule for both databases: a URL that asks for TLS in any way gets TLS that verifies the server.
#include <algorithm>
#include <cstdlib>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>
#include <openssl/x509.h>

#include "base/setting.hpp"
#include "sql/driver/driver.hpp"

namespace hotrow::sql {
namespace {

enum class Mode { unsaid, off, optional, any_name, full };

[[noreturn]] void refuse_tls(const std::string& problem, Engine engine) {
  Setting("database.url")
      .refuse(problem, engine == Engine::mysql ? "write ssl-mode=VERIFY_IDENTITY, or DISABLED"
                                               : "write sslmode=verify-full, or disable");
}

// Each client has its own spelling: ssl-mode, ssl_mode, sslMode, sslmode.
std::string folded(std::string word) {
  std::erase_if(word, [](char c) { return c == '-' || c == '_'; });
  return boost::to_lower_copy(word, std::locale::classic());
}

bool is_any_of(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, folded(word)) > 0;
}

// The values of the parameters that have one of `names`.
std::vector<std::string> take_values(Address& address, std::initializer_list<std::string_view> names) {
  std::vector<std::string> values;
  std::erase_if(address.parameters, [&](const auto& parameter) {
    const bool matches = is_any_of(parameter.first, names);
    if (matches) values.push_back(parameter.second);
    return matches;
  });
  return values;
}

Mode mode_of(const std::string& word, Engine engine) {
  if (is_any_of(word, {"disable", "disabled", "false"})) return Mode::off;
  if (is_any_of(word, {"require", "required", "true", "verifyfull", "verifyidentity"})) return Mode::full;
  if (is_any_of(word, {"verifyca"})) return Mode::any_name;
  if (engine == Engine::postgres && is_any_of(word, {"allow", "prefer"})) return Mode::optional;
  refuse_tls("its TLS mode is unknown, or would not verify the server", engine);
}

Mode take_mode(Address& address) {
  Mode mode = Mode::unsaid;
  // The most specific name comes last, and so wins.
  for (const std::string_view name : {"ssl", "tls", "usessl", "requiressl", "sslmode"}) {
    for (const std::string& word : take_values(address, {name})) {
      const Mode earlier = std::exchange(mode, mode_of(word, address.engine));
      if (earlier != Mode::unsaid && (earlier >= Mode::any_name) != (mode >= Mode::any_name))
        refuse_tls("its TLS parameters contradict each other", address.engine);
    }
  }
  return mode;
}

std::filesystem::path take_file(Address& address, std::initializer_list<std::string_view> names,
                                const std::filesystem::path& folder) {
  const auto values = take_values(address, names);
  if (values.empty() || values.back().empty() || values.back() == "system") return {};
  return std::filesystem::absolute(folder / values.back());
}

std::filesystem::path system_authorities() {
  const char* file = std::getenv(X509_get_default_cert_file_env());
  return file ? file : X509_get_default_cert_file();
}

}  // namespace

std::optional<Tls> take_tls(Address& address, const std::filesystem::path& folder) {
  const Mode mode = take_mode(address);
  const auto without_mode = address.parameters.size();
  Tls tls{.authorities = take_file(address, {"sslrootcert", "sslca", "serversslcert"}, folder),
          .certificate = take_file(address, {"sslcert"}, folder),
          .key = take_file(address, {"sslkey"}, folder),
          .verifies_name = mode != Mode::any_name};
  const bool names_a_file = address.parameters.size() < without_mode;
  if (mode == Mode::off || mode == Mode::optional) {
    if (names_a_file)
      refuse_tls("it names a certificate, but its TLS mode allows plain text", address.engine);
    if (address.engine == Engine::postgres)
      address.parameters["sslmode"] = mode == Mode::off ? "disable" : "prefer";
    return std::nullopt;
  }
  const bool tunes_tls = std::ranges::any_of(
      address.parameters, [](const auto& parameter) { return parameter.first.starts_with("ssl"); });
  if (mode == Mode::unsaid && !names_a_file && !tunes_tls) return std::nullopt;
  if (tls.authorities.empty()) {
    tls.authorities = system_authorities();
    tls.verifies_name = true;  // anyone can get a certificate from those
  }
  return tls;
}

}  // namespace hotrow::sql
