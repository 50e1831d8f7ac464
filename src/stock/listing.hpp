// hotrow_listing, the index that finds reservations by user and finds open holds. It is a table of its own,
// so that an order with neither a user nor a hold does not pay for it.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sql/bulk_insert.hpp"
#include "sql/values_table.hpp"
#include "stock/pool_state.hpp"

namespace hotrow::stock {

// A reservation's place in a list. Later changes compare greater.
struct ListPosition {
  auto operator<=>(const ListPosition&) const = default;

  std::int64_t changed_ms = 0;
  std::int64_t event_id = 0;
  std::string id;
};

// One row of the index.
struct Listing {
  bool operator==(const Listing&) const = default;

  std::string list;  // a user, or empty for the open holds
  std::string pool;  // in a user's list, empty for a reservation that has several
  ListPosition position;
  std::int64_t line = 0;
  Reservation::State state = Reservation::State::held;  // `held` until the hold's units have moved
  RowKey row_key;
  std::int64_t units = 0;
};

// The rows that an entry has in the index.
std::vector<Listing> listings_of(const Entry& entry);

// Gathers changes to the index into few statements.
class ListingWrites {
 public:
  explicit ListingWrites(const sql::Dialect& dialect);

  void erase(std::span<const Listing> listings);
  void insert(std::span<const Listing> listings);
  // Adds the deletions, and then the insertions.
  void add_to(sql::Pipeline& pipeline);

 private:
  const sql::Dialect& dialect_;
  std::vector<sql::ValuesTable> erased_;
  std::size_t erased_rows_ = 0;
  sql::BulkInsert inserted_;
};

// A stretch of one list. It may also have reservations in other states, whose holds have just ended,
// and a user's reservations over several other pools.
struct ListRange {
  std::string list;
  std::string pool;
  std::optional<Reservation::State> state;
  std::optional<RowKey> row_key;  // for the list of open holds
  std::optional<Time> since;
  std::optional<Time> until;
  std::optional<ListPosition> before;
};

// Reads the latest `limit` positions of the range, latest first.
std::vector<ListPosition> read_positions(sql::Connection& connection, const ListRange& range,
                                         std::size_t limit);

// Adds the units that open holds have of each of these rows. It reads the index of all open holds of `pools`.
void select_held_units(sql::Pipeline& pipeline, const sql::Dialect& dialect,
                       std::span<const std::string> pools, std::map<RowKey, PoolState::Holds>& rows);

}  // namespace hotrow::stock
