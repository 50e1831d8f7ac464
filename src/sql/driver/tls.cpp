// One rule for both databases: a URL that asks for TLS in any way gets TLS that verifies the server.
#include <algorithm>
#include <cstdlib>

#include <openssl/x509.h>

#include "sql/driver/url_parameters.hpp"

namespace hotrow::sql {
namespace {

enum class Mode { unsaid, off, optional, any_name, full };

[[noreturn]] void refuse_tls(const std::string& problem, Engine engine) {
  refuse_url(problem, engine == Engine::mysql ? "write ssl-mode=VERIFY_IDENTITY, or DISABLED"
                                              : "write sslmode=verify-full, or disable");
}

Mode mode_of(const std::string& word, Engine engine) {
  if (is_any_of(word, {"disable", "disabled", "false", "0"})) return Mode::off;
  if (is_any_of(word, {"allow", "prefer", "preferred"})) return Mode::optional;
  if (is_any_of(word, {"verifyca"})) return Mode::any_name;
  // node's drivers take an object of options.
  if (word.starts_with('{') || is_any_of(word, {"require", "required", "true", "1", "verifyfull",
                                                "verifyidentity", "noverify", "skipverify", "trust"})) {
    return Mode::full;
  }
  refuse_tls("its TLS mode is unknown", engine);
}

// Whether a parameter on how to verify the server asks for TLS, which counts where no mode is given.
bool take_wish_to_verify(Address& address) {
  const auto values =
      take_values(address, {"sslaccept", "verifyservercertificate", "sslverifycert", "sslverifyidentity"});
  return std::ranges::any_of(values, [](const auto& word) { return !is_any_of(word, {"false", "0"}); });
}

Mode take_mode(Address& address) {
  Mode mode = Mode::unsaid;
  // The most specific name comes last, and so wins.
  for (const std::string_view name : {"ssl", "tls", "usessl", "requiressl", "sslmode"}) {
    for (const std::string& word : take_values(address, {name})) {
      if (name == "requiressl" && mode != Mode::unsaid && is_any_of(word, {"false"})) continue;
      const Mode earlier = std::exchange(mode, mode_of(word, address.engine));
      if (earlier != Mode::unsaid && (earlier >= Mode::any_name) != (mode >= Mode::any_name))
        refuse_tls("its TLS parameters contradict each other", address.engine);
    }
  }
  return take_wish_to_verify(address) && mode == Mode::unsaid ? Mode::full : mode;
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
    if (mode == Mode::optional) address.parameters["sslmode"] = "prefer";
    if (mode == Mode::off && address.engine == Engine::postgres) address.parameters["sslmode"] = "disable";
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
