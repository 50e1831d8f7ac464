#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "hotrow/call.hpp"
#include "hotrow/time.hpp"

namespace hotrow {
namespace room {
class Service;
}

// Where a user stands in a waiting room.
struct Place {
  enum class State { waiting, admitted };

  State state = State::waiting;

  // While waiting.
  std::int64_t position = 0;  // from 1; before `opens_at`, the number who wait
  Duration wait{};            // an estimate of the time until admission
  Duration poll{};            // when to join again

  // Once admitted.
  std::string ticket;  // for Order::ticket() and Change::ticket()
  Time expires_at;     // of the ticket, and of the place inside
};

// A room as Redis had it at one moment, for all instances together.
struct RoomStatus {
  std::int64_t waiting = 0;
  std::int64_t inside = 0;
  std::int64_t admitted = 0;  // in all, since Redis last lost its data
};

// A waiting room, which admits users in order of place, and never past its rate or its capacity. It is cheap
// to copy, and any thread may use it. No call is `outcome_unknown`, since each may simply be repeated.
class Room {
 public:
  // Client::room() makes one.
  explicit Room(std::shared_ptr<room::Service> service) : service_(std::move(service)) {}

  // Gives a new user the last place, and tells any other user where they stand. A user who does not call
  // again within two minutes, or within `pass` if that is shorter, loses the place. It is `overloaded` for a
  // new user while `max_waiting` users wait.
  Call<Place> join(std::string user) const;
  // Gives up the user's place, if there is one. A ticket stays good until it expires.
  Call<void> leave(std::string user) const;
  Call<RoomStatus> status() const;

 private:
  std::shared_ptr<room::Service> service_;
};

}  // namespace hotrow
