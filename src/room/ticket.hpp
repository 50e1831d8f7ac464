#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "hotrow/result.hpp"
#include "hotrow/time.hpp"

namespace hotrow::room {

// Makes and checks tickets, without I/O. Any thread may use it.
//
// A ticket is "EXPIRY.SIGNATURE": milliseconds since the Unix epoch, and 128 bits of an HMAC-SHA256 of the
// room, the expiry and the user.
class Signer {
 public:
  explicit Signer(std::string secret) : secret_(std::move(secret)) {}

  std::string ticket(std::string_view room, std::string_view user, Time expires_at) const;
  // `not_admitted`, unless `text` is a ticket of this room and user that has not expired by `now`.
  std::optional<Error> check(std::string_view text, std::string_view room, std::string_view user,
                             Time now) const;

  // Decides the order of those who come before an opening. All instances agree on it, and no user can tell
  // it.
  std::string shuffle_seed(std::string_view room, Time opens_at) const;

 private:
  std::string sign(std::string_view message) const;

  std::string secret_;
};

}  // namespace hotrow::room
