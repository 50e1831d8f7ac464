// Answers as HTTP and events show them. Each is JSON text on one line.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotrow/stock.hpp"

namespace hotrow::stock {

std::string to_json(const Reservation& reservation);
std::string to_json(const ReservationPage& page);
std::string to_json(const Restocked& restocked);
std::string to_json(const Adjusted& adjusted);
std::string to_json(const std::vector<Level>& levels);

// The state that to_string() gives this name, if any.
std::optional<Reservation::State> parse_state(std::string_view name);

}  // namespace hotrow::stock
