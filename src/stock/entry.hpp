#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/key.hpp"
#include "hotrow/stock.hpp"

namespace hotrow::stock {

// What a pool remembers under one id: a row of hotrow_reservation.
struct Entry {
  enum class State {
    held,
    unclaimable,  // held in a pool with `record`, under a name that the claim statement does not match
    claimed,      // confirmed by a caller's transaction, with the units still counted as held
    lapsed,       // reported as expired, with the units still counted as held
    confirmed,
    released,
    expired,
    restocked,
    refused,  // by intake, which gives an order one verdict
  };

  // All that was asked of one row.
  struct Item {
    Key key;
    RowKey row_key;
    std::vector<RowKey> aliases;  // other keys of the request that the database matched to this row
    std::int64_t quantity = 0;
    std::string row;
    RowKey record_key;  // the primary key of its `record` row, where the database has told it
  };

  bool is_held() const { return state == State::held || state == State::unclaimable; }
  bool is_overdue(Time now) const { return state == State::lapsed || (is_held() && time <= now); }

  std::string id;
  State state = State::confirmed;
  Time time;  // the deadline of a hold that is open or expired; otherwise the last change
  std::vector<Item> items;
  std::optional<std::string> user;
  std::optional<Duration> hold;  // as first asked for
  std::optional<std::string> data;
  bool counted = false;  // against its user's allowance, which orders older than `per_user` are not
};

// As callers see it.
Reservation::State shown_state(const Entry& entry);
Reservation to_reservation(const Entry& entry);
Restocked to_restocked(Reservation answer);

// As it is stored.
std::string_view to_string(Entry::State state);
std::string to_body(const Entry& entry);
// None if the state is not one of ours.
std::optional<Entry> to_entry(std::string id, std::string_view state, Time time, std::string_view body);

}  // namespace hotrow::stock
