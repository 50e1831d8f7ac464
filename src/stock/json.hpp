// Answers as HTTP and events show them.
#pragma once

#include "base/json.hpp"
#include "hotrow/stock.hpp"

namespace hotrow::stock {

json::Object to_json(const Reservation& reservation);
json::Object to_json(const Restocked& restocked);

std::optional<Reservation::State> parse_state(std::string_view name);

}  // namespace hotrow::stock
