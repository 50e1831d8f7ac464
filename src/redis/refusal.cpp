#include "redis/refusal.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace hotrow::redis {
namespace {

// Inside a script, Redis raises these only at the first write, so there too nothing has changed.
constexpr std::array<std::pair<std::string_view, Refusal>, 15> refusal_words{{
    {"NOSCRIPT", Refusal::no_script},
    {"MOVED", Refusal::moved},
    {"ASK", Refusal::ask},
    {"LOADING", Refusal::transient},
    {"BUSY", Refusal::transient},
    {"TRYAGAIN", Refusal::transient},
    {"CLUSTERDOWN", Refusal::transient},
    {"READONLY", Refusal::demoted},
    {"MASTERDOWN", Refusal::demoted},
    {"REINCARNATED", Refusal::reincarnated},
    {"OOM", Refusal::persistent},
    {"MISCONF", Refusal::persistent},
    {"NOREPLICAS", Refusal::persistent},
    {"NOAUTH", Refusal::persistent},
    {"NOPERM", Refusal::persistent},
}};

// Redis 6 wraps what a script ran into: "ERR Error running script (...): @user_script: 1: -READONLY ...".
std::string_view unwrap_script_error(std::string_view error) {
  constexpr std::string_view mark = ": -";
  const std::size_t inner = error.find(mark);
  if (!error.starts_with("ERR Error running script") || inner == std::string_view::npos) return error;
  return error.substr(inner + mark.size());
}

}  // namespace

Refusal classify_error(std::string_view error) {
  error = unwrap_script_error(error);
  const std::string_view word = error.substr(0, error.find(' '));
  const auto* const known = std::ranges::find(refusal_words, word, [](const auto& row) { return row.first; });
  return known == refusal_words.end() ? Refusal::none : known->second;
}

bool is_denial(std::string_view error) {
  return error.starts_with("NOPERM") || error.starts_with("ERR unknown ");
}

bool is_cut_short_by_move(std::string_view error) {
  return error.find("non local key") != error.npos || error.find("during rehashing") != error.npos;
}

Error as_outage(Error error) {
  if (error.code == Code::rejected) return {Code::unavailable, "Redis refused: " + error.detail};
  return error;
}

std::optional<Address> redirect_target(std::string_view error, const Address& from) {
  const std::string_view target = error.substr(error.rfind(' ') + 1);
  const std::size_t colon = target.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto port = parse_integer<std::uint16_t>(target.substr(colon + 1));
  if (!port || *port == 0) return std::nullopt;
  return Address{.host = colon == 0 ? from.host : std::string(target.substr(0, colon)), .port = *port};
}

}  // namespace hotrow::redis
