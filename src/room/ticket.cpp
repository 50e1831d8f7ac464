#include "room/ticket.hpp"

#include <array>
#include <cstdint>

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/assert.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace hotrow::room {

// A room's name has no spaces and the user comes last, so no two tickets sign the same message.
std::string Signer::ticket(std::string_view room, std::string_view user, Time expires_at) const {
  const std::int64_t expiry = to_ms(expires_at);
  return fmt::format("{}.{}", expiry, sign(fmt::format("ticket {} {} {}", room, expiry, user)));
}

std::optional<Error> Signer::check(std::string_view text, std::string_view room, std::string_view user,
                                   Time now) const {
  const Time expires_at = from_ms(parse_integer<std::int64_t>(text.substr(0, text.find('.'))).value_or(0));
  const std::string genuine = ticket(room, user, expires_at);
  if (text.size() != genuine.size() || CRYPTO_memcmp(text.data(), genuine.data(), text.size()) != 0)
    return Error(Code::not_admitted, fmt::format("the room {} did not give this ticket to this user", room));
  if (expires_at <= now)
    return Error(Code::not_admitted, fmt::format("the ticket expired at {}; join the room {} again",
                                                 format_time(expires_at), room));
  return std::nullopt;
}

std::string Signer::shuffle_seed(std::string_view room, Time opens_at) const {
  return sign(fmt::format("shuffle {} {}", room, to_ms(opens_at)));
}

std::string Signer::sign(std::string_view message) const {
  std::array<unsigned char, EVP_MAX_MD_SIZE> mac{};
  const unsigned char* const made =
      HMAC(EVP_sha256(), secret_.data(), static_cast<int>(secret_.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(), mac.data(), nullptr);
  HOTROW_ASSERT(made != nullptr);
  return to_hex(std::string(mac.begin(), mac.begin() + 16));
}

}  // namespace hotrow::room
