#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/key.hpp"
#include "hotrow/stock.hpp"

namespace hotrow::stock {

// What is remembered under one id: a reservation, a restock or an adjustment. It has a part in each of its
// pools, and each part is a row of hotrow_reservation.
struct Entry {
  enum class State {
    held,
    claimed,  // confirmed by a caller's transaction, with the units still counted as held
    lapsed,   // reported as expired, with the units still counted as held
    confirmed,
    released,
    expired,
    restocked,
    adjusted,
    refused,  // by intake, which gives an order one verdict
  };

  struct Part {
    std::string pool;
    bool counted = false;  // against its user's allowance, which orders older than `per_user` are not
    std::int64_t event_id =
        0;  // the pool's latest at the last change, which orders one millisecond's changes
    bool is_stored = false;
  };

  // What an adjustment has made of a row.
  struct Recount {
    bool is_count = false;  // the item's quantity is a count, and not a difference
    std::optional<Units> before;
    std::optional<Units> after;
    Units held;
  };

  // All that was asked of one row.
  struct Item {
    // The row or the group for which `per_user` counts it.
    const RowKey& counted_as() const { return group.empty() ? row_key : group; }

    std::string pool;
    Key key;
    RowKey row_key;
    std::vector<RowKey> aliases;  // other keys of requests that the database matched to this row
    std::int64_t quantity = 0;
    std::string row;
    RowKey record_key;             // the primary key of its `record` row, where the database has told it
    std::optional<Time> added_at;  // if it was added after the reservation was confirmed
    std::optional<Recount> recount;
    std::optional<std::string> data;  // if it has its own
    RowKey group;                     // of `per_user_across`, as it was when the line was taken
  };

  // An amendment, or a release of some units.
  struct Change {
    struct Line {
      std::size_t place = 0;  // in `items`
      std::int64_t asked = 0;
      std::int64_t difference = 0;
    };

    std::string id;
    Time time;
    bool is_release = false;
    std::optional<Duration> hold;
    std::vector<Line> lines;
    std::string digest;  // as Request::digest
  };

  bool is_held() const { return state == State::held; }
  // Whether its units are counted as held.
  bool is_open() const { return state == State::held || state == State::claimed || state == State::lapsed; }
  bool is_overdue(Time now) const { return state == State::lapsed || (is_held() && time <= now); }
  bool is_reservation() const { return state != State::restocked && state != State::adjusted; }
  // Whether it only keeps an order out: one that was released before it arrived, or that intake has refused.
  bool is_blocker() const { return items.empty(); }

  const std::optional<std::string>& data_of(const Item& item) const { return item.data ? item.data : data; }

  // Null if it has no part in the pool.
  const Part* part(std::string_view pool) const;
  // Returns the part, which is added if need be.
  Part& add_part(const std::string& pool);

  std::string id;
  State state = State::confirmed;
  Time time;                // the deadline of a hold that is open or expired; otherwise the last change
  std::vector<Part> parts;  // in the order of their pools' names
  std::vector<Item> items;  // a line that has been removed keeps its place, with the quantity 0
  std::vector<Change> changes;
  std::optional<std::string> user;  // for an adjustment, its actor
  std::optional<Duration> hold;     // as first asked for
  std::optional<std::string> data;
  std::optional<Time> created_at;
  std::optional<Time> confirmed_at;
  Time changed_at;
  std::string digest;  // as Request::digest
};

// As callers see it.
Reservation::State shown_state(const Entry& entry);
// With the lines of `pool`. If that is empty, with all lines, each under the name of its pool.
Reservation to_reservation(const Entry& entry, std::string_view pool);
Restocked to_restocked(Reservation answer);
Adjusted to_adjusted(const Entry& entry);

}  // namespace hotrow::stock
