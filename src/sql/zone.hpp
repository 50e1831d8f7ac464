// Which time zone the application's date-times are in.
#pragma once

#include <array>
#include <string>

#include "sql/driver/driver.hpp"
#include "sql/values.hpp"

namespace hotrow::sql {

// The time zone of a session, in which the server gives NOW(). SQLite's is UTC.
struct ServerZone {
  // Throws Failure.
  static ServerZone read(Connection& connection);

  // Whether `zone` has the same offsets in every season.
  bool agrees_with(cctz::time_zone zone) const;

  std::string name = "UTC";                       // the server's own, which may be no IANA name
  Time now;                                       // by the server's clock
  std::array<std::chrono::seconds, 4> offsets{};  // now, and one to three quarters of a year on
};

// The codec for the setting database.zone, which may be empty. Throws BadSetting and Failure.
Codec read_codec(Connection& connection, const Address& address, const std::string& zone);

}  // namespace hotrow::sql
