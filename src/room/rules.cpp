#include "room/rules.hpp"

#include <algorithm>
#include <chrono>

#include "base/limits.hpp"

namespace hotrow::room {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr Duration shortest_poll = 250ms;

double fraction(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

// Until `exits` places have come free, if everybody stays for a whole pass. Places that are free now are
// about to be taken, and the exits of those inside are taken to be spread evenly.
Seconds until_expiries(const RoomConfig& config, const Snapshot& room, std::int64_t exits) {
  const std::int64_t inside = room.status.inside;
  const std::int64_t places = std::max(config.capacity, inside);
  const std::int64_t rounds = (exits - 1) / places;
  const std::int64_t place = (exits - 1) % places;
  const Seconds earlier_rounds = Seconds(config.pass) * static_cast<double>(rounds);
  if (place >= inside) return earlier_rounds + config.pass;
  const double share = fraction(place, std::max<std::int64_t>(inside - 1, 1));
  return earlier_rounds + (room.first_exit - room.now) + (room.last_exit - room.first_exit) * share;
}

// Until there is a place for this position. By Little's law, `capacity` users leave in each `stay`.
Seconds until_free_place(const RoomConfig& config, const Snapshot& room, std::int64_t position) {
  const std::int64_t exits = position - (config.capacity - room.status.inside);
  if (exits <= 0) return Seconds(0);
  const Seconds latest = until_expiries(config, room, exits);
  return room.stay ? std::min(latest, Seconds(*room.stay) * fraction(exits, config.capacity)) : latest;
}

Duration within(Seconds time, Duration least, Duration most) {
  return std::chrono::round<Duration>(std::clamp<Seconds>(time, least, most));
}

}  // namespace

Duration poll_timeout(const RoomConfig& config) { return std::min<Duration>(config.pass, 2min); }

// Before the opening the shuffled order stays hidden, and the times are those of an average place. A user
// polls halfway to the earliest possible admission, since everyone inside might leave at once.
Place waiting_place(const RoomConfig& config, const Snapshot& room, std::int64_t position) {
  const Duration until_open = std::max(config.opens_at.value_or(room.now) - room.now, Duration(0));
  const bool is_open = until_open == Duration(0);
  const std::int64_t expected = is_open ? position : (room.status.waiting + 1) / 2;
  const Seconds until_turn(fraction(expected, config.rate));
  const Seconds wait = until_open + std::max(until_turn, until_free_place(config, room, expected));
  return {.position = is_open ? position : room.status.waiting,
          .wait = within(wait, Duration(0), limits::duration),
          .poll = within((until_open + until_turn) / 2, shortest_poll, poll_timeout(config) / 4)};
}

}  // namespace hotrow::room
