#include <chrono>

#include <fmt/core.h>

#include "base/time.hpp"
#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {
namespace {

void require_user_count(const Setting& setting, std::int64_t users) {
  constexpr std::int64_t most = 100'000'000;
  if (users < 1 || users > most)
    setting.refuse("it is out of range", fmt::format("use a number from 1 to {}", most));
}

}  // namespace

void read(Section& section, RoomConfig& room) {
  if (const auto entry = section.require("rate")) read(*entry, room.rate);
  if (const auto entry = section.require("capacity")) read(*entry, room.capacity);
  section.field("pass", room.pass);
  if (const auto entry = section.find("opens_at")) {
    room.opens_at = entry->value.is_string() ? parse_time(entry->text()) : std::nullopt;
    if (!room.opens_at) entry->expect("a date and a time with its offset", "2030-03-01T20:00:00+09:00");
  }
  section.field("max_waiting", room.max_waiting);
}

void validate(const Config& config, const Setting& setting, const RoomConfig& room) {
  require_database(setting, config);
  require_redis(setting, config);
  require_user_count(setting / "rate", room.rate);
  require_user_count(setting / "capacity", room.capacity);
  require_user_count(setting / "max_waiting", room.max_waiting);
  if (room.pass < std::chrono::seconds(1))
    (setting / "pass").refuse("it would end before its user's next poll", "use 1s or more");
  require_positive(setting / "pass", room.pass);
}

}  // namespace hotrow::config
