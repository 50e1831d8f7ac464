// The forms in which columns without a zone store a time. Nothing here touches a database.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <cctz/time_zone.h>

#include "hotrow/time.hpp"
#include "sql/column.hpp"

namespace hotrow::sql {

// The form of a value that SQLite has as text or as a number. None if it is no time.
std::optional<TimeForm> form_of_text(std::string_view text);
std::optional<TimeForm> form_of_number(std::string_view number);

// Both take `zone` for text that has no offset.
std::optional<Time> parse_stored_time(std::string_view stored, const TimeForm& form, cctz::time_zone zone);
std::string time_literal(Time time, const TimeForm& form, cctz::time_zone zone);

// An IANA name, or an offset from UTC as Java writes it: Z, +09:00, +0900, GMT+9 or UTC-03:30.
std::optional<cctz::time_zone> find_zone(const std::string& name);
// Such as +09:00.
std::string offset_name(std::chrono::seconds offset);

}  // namespace hotrow::sql
