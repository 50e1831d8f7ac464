#pragma once

#include <string>

#include "sql/driver/driver.hpp"

namespace hotrow::starter {

// A value for database.zone, and the evidence for it in words for the user.
struct ZoneGuess {
  std::string name;
  std::string reason;
};

// The zone in which the application writes its date-times, by the URL, the server and the newest rows.
// It only reads.
ZoneGuess guess_zone(sql::Connection& connection, const sql::Address& address);

}  // namespace hotrow::starter
