#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hotrow/call.hpp"
#include "hotrow/event.hpp"

namespace hotrow {
namespace stock {
class Endpoint;
class Service;
}  // namespace stock

// Values for some of the columns in a pool's `any.by`: `{{"concert_id", 3}, {"zone", "B"}}`.
using Any = std::map<std::string, Key>;

// A quantity of one row.
struct Line {
  Key key;
  std::int64_t quantity = 1;
  std::string row;                  // in answers: the pool's `include` columns as a JSON object, or empty
  std::string pool;                 // empty in the calls and answers of one Pool
  std::optional<std::string> data;  // JSON text; without it the line has the order's
  std::optional<Any> any;  // in requests, in place of `key`: takes the units from whichever rows match
};

// What to reserve: `Order("order-81").item(7, 2).user("u5").hold(10min)`. It only stores its values, and
// Stock::reserve() validates them.
class Order {
 public:
  // The id makes the order idempotent: however often it is sent, it takes stock once.
  explicit Order(std::string id) { fields_.id = std::move(id); }

  // Adds a line. The quantity must be positive, and lines that name one row are summed.
  Order& item(Key key, std::int64_t quantity = 1) { return take({}, std::move(key), quantity); }
  // Adds a line of this pool, for Client::stock().
  Order& take(std::string pool, Key key, std::int64_t quantity = 1) {
    return line({.key = std::move(key), .quantity = quantity, .pool = std::move(pool)});
  }
  // Adds a line for any rows that match. The answer has a line for each row.
  Order& any(Any filter, std::int64_t quantity = 1) {
    return line({.quantity = quantity, .any = std::move(filter)});
  }
  // Adds a line in full, such as one with `data` of its own.
  Order& line(Line whole) {
    fields_.items.push_back(std::move(whole));
    return *this;
  }
  // Names the buyer. A pool with `per_user` requires it.
  Order& user(std::string name) { return set(fields_.user, std::move(name)); }
  // Holds the units for this long, until confirm() or release(). Without it the order is confirmed at once.
  Order& hold(Duration time) { return set(fields_.hold, time); }
  // The user's ticket from a waiting room. A pool with `room` requires it, except for a replay.
  Order& ticket(std::string text) { return set(fields_.ticket, std::move(text)); }
  // Any JSON text. It comes back in answers and events.
  Order& data(std::string json) { return set(fields_.data, std::move(json)); }

 private:
  friend class Stock;

  template <class T>
  Order& set(std::optional<T>& field, T value) {
    field = std::move(value);
    return *this;
  }

  struct {
    std::string id;
    std::vector<Line> items;
    std::optional<std::string> user;
    std::optional<Duration> hold;
    std::optional<std::string> data;
    std::optional<std::string> ticket;
  } fields_;
};

// What to add to the stock: `Delivery("delivery-3").item(7, 100)`. Pool::restock() validates it.
class Delivery {
 public:
  // The id makes the delivery idempotent. Orders and deliveries share their pool's ids.
  explicit Delivery(std::string id) : id_(std::move(id)) {}

  // Adds a line. The quantity must be positive.
  Delivery& item(Key key, std::int64_t quantity = 1) {
    items_.push_back({.key = std::move(key), .quantity = quantity});
    return *this;
  }

 private:
  friend class Pool;

  std::string id_;
  std::vector<Line> items_;
};

// What a stocktake has found, or what is written off: `Adjustment("count-4").count(7, 40).by(8, -2)`.
// Pool::adjust() validates it.
class Adjustment {
 public:
  // The id makes the adjustment idempotent. It shares its pool's ids with orders and deliveries.
  explicit Adjustment(std::string id) : id_(std::move(id)) {}

  // Says that the row has this many units, including those that are on hold.
  Adjustment& count(Key key, std::int64_t units) { return add(std::move(key), units, true); }
  // Adds units to the row, or takes them if the number is negative.
  Adjustment& by(Key key, std::int64_t units) { return add(std::move(key), units, false); }
  // Names who acts, for the event.
  Adjustment& actor(std::string name) {
    actor_ = std::move(name);
    return *this;
  }

 private:
  friend class Pool;

  Adjustment& add(Key key, std::int64_t units, bool is_count) {
    items_.push_back({.key = std::move(key), .quantity = units});
    is_count_.push_back(is_count);
    return *this;
  }

  std::string id_;
  std::vector<Line> items_;
  std::vector<bool> is_count_;  // for each item
  std::optional<std::string> actor_;
};

// An order that has been accepted, in its present state.
struct Reservation {
  enum class State { held, confirmed, released, expired, refused };  // only Kafka intake leaves `refused`

  // An amend() or a release() of some units.
  struct Change {
    std::string id;
    Time time;
    std::vector<Line> items;  // what it has added to each line, which is negative for units that came back
  };

  std::string id;
  State state = State::confirmed;
  std::vector<Line> items;  // one for each row, under the key that first named it
  std::optional<std::string> user;
  std::optional<Time> expires_at;   // of a hold that is open or has expired
  std::optional<std::string> data;  // JSON text
  bool replayed = false;            // an earlier call did the work
  // Each is none if it has not happened, or if it happened under format 1, which did not store it.
  std::optional<Time> created_at;
  std::optional<Time> confirmed_at;
  std::optional<Time> released_at;
  std::vector<Change> changes;  // oldest first
};

// The state's name, as HTTP shows it.
std::string_view to_string(Reservation::State state);

// A change to some lines of a reservation: `Change("order-81", "edit-1").item(7, 3)`. Stock::amend() and
// Stock::release() validate it.
class Change {
 public:
  // `change` makes it idempotent, and need only be unique within the reservation `id`.
  Change(std::string id, std::string change) : id_(std::move(id)), change_(std::move(change)) {}

  // Names a line. For amend() the quantity is the line's new one, and for release() it is what comes back.
  Change& item(Key key, std::int64_t quantity = 1) { return item({}, std::move(key), quantity); }
  // Names a line of this pool, for Client::stock().
  Change& item(std::string pool, Key key, std::int64_t quantity) {
    return line({.key = std::move(key), .quantity = quantity, .pool = std::move(pool)});
  }
  // Names a line in full. In amend(), a line with a filter adds its quantity to what the reservation has.
  Change& line(Line whole) {
    items_.push_back(std::move(whole));
    return *this;
  }
  // For amend(): also moves the hold's deadline to this long from now.
  Change& hold(Duration time) {
    hold_ = time;
    return *this;
  }
  // For amend(): the ticket of the reservation's user. A pool with `room` requires it for an increase.
  Change& ticket(std::string text) {
    ticket_ = std::move(text);
    return *this;
  }
  // Any other state is `wrong_state`. Without it, amend() expects `held`, and release() takes either.
  Change& expect(Reservation::State state) {
    expect_ = state;
    return *this;
  }

 private:
  friend class Stock;

  std::string id_;
  std::string change_;
  std::vector<Line> items_;
  std::optional<Duration> hold_;
  std::optional<Reservation::State> expect_;
  std::optional<std::string> ticket_;
};

// Which reservations of a pool to list. It needs `user`, or the state `held`.
struct ReservationQuery {
  std::optional<std::string> user;
  std::optional<Reservation::State> state;
  std::optional<Key> key;             // only those with a line of this row; it needs the state `held`
  std::optional<Time> since;          // last changed at this time or later
  std::optional<Time> until;          // last changed before this time
  std::int64_t limit = 100;           // from 1 to 1,000
  std::optional<std::string> cursor;  // of the page before
};

// One page of a list. It may have fewer reservations than the limit, and still not be the last.
struct ReservationPage {
  std::vector<Reservation> reservations;  // latest change first
  std::optional<std::string> cursor;      // none on the last page
};

// The answer to an adjustment.
struct Adjusted {
  // `before` and `after` include the held units, and are none for a row that is unlimited.
  struct Item {
    Key key;
    std::optional<Units> before;
    std::optional<Units> after;
    Units held;
  };

  std::string id;
  std::vector<Item> items;
  std::optional<std::string> actor;
  bool replayed = false;
};

// The answer to a delivery.
struct Restocked {
  std::string id;
  std::vector<Line> items;
  bool replayed = false;
};

// The units of one row that an order could take.
struct Level {
  Key key;
  std::optional<Units> available;  // none when unlimited
};

// How to read levels.
struct LevelOptions {
  std::optional<std::string> data;  // JSON text, which a pool needs if its `available` reads `:data`
  bool skips_missing = false;       // leaves out the keys that have no row, in place of `unknown_key`
};

// The calls on a reservation. Every change is answered after its SQL commit, and is idempotent. A reservation
// may have lines in several pools, and has one state in all of them.
//
// From Client::stock(), every line names its pool, and an id that unrelated reservations share is
// `id_reused`. A Pool has the same calls, and shows and amends its own lines.
//
// It is cheap to copy and safe to use from any thread, and no method blocks. client.hpp names the errors that
// every call can have. Besides those, a malformed argument is `invalid_request` or `too_large`, an unknown
// pool is `not_found`, and a change that a constraint or trigger of yours refuses is `rejected`.
class Stock {
 public:
  // Client::stock() makes one.
  explicit Stock(std::shared_ptr<stock::Endpoint> endpoint) : endpoint_(std::move(endpoint)) {}

  // Takes every line or none. It is refused with the first of these that applies: `unknown_key`, `closed`,
  // `not_open`, `limit_reached`, `sold_out`. An id that another request has is `id_reused`, and one that has
  // been released or has expired is `wrong_state`.
  Call<Reservation> reserve(Order order) const;
  // Turns a hold into a sale. It is `not_found` for an unknown id, `wrong_state` once the hold is released or
  // past its deadline, and `sold_out` if its units were sold again after a recount.
  Call<Reservation> confirm(std::string id) const;
  // Moves a hold's deadline to `hold` from now. It is `not_found` for an unknown id, and `wrong_state` unless
  // the hold is open.
  Call<Reservation> extend(std::string id, Duration hold) const;
  // Gives held or confirmed units back. With `expect`, any other state is `wrong_state`. For an unknown id it
  // succeeds and blocks a reserve() that arrives late, but is `not_found` if `expect` is `confirmed`.
  Call<Reservation> release(std::string id, std::optional<Reservation::State> expect = {}) const;
  // Gives each line that the change names its new quantity, or changes nothing. 0 removes a line, and a new
  // key adds one. An increase is refused as reserve() is. It is `not_found` for an unknown id, `id_reused` if
  // the change's id had other items, and `too_large` after 500 changes.
  Call<Reservation> amend(Change change) const;
  // Gives only these units back. More than a line has is `wrong_state`, and it otherwise fails as amend()
  // does.
  Call<Reservation> release(Change change) const;
  // Is `overloaded` while the queue has no room for a request of about this size. It ends at once, so a
  // server can refuse a request before it spends time on parsing it. Success reserves no place.
  Result<void> check_capacity(std::size_t request_bytes) const;

  // Reads a reservation. It is `not_found` for an unknown id.
  Call<Reservation> reservation(std::string id) const;

 protected:
  stock::Endpoint& endpoint() const { return *endpoint_; }

 private:
  Call<Reservation> submit(Change change, bool is_release) const;

  std::shared_ptr<stock::Endpoint> endpoint_;
};

// First-come stock in one table.
class Pool : public Stock {
 public:
  // Client::pool() makes one.
  explicit Pool(std::shared_ptr<stock::Service> service);

  // Adds units to every line's row, or to none. It is `unknown_key` for a missing row, and `id_reused` for an
  // id that another request has.
  Call<Restocked> restock(Delivery delivery) const;
  // Sets or changes the units of every item's row, or of none. It may leave fewer than none available. It
  // fails as restock() does, and a count for a row that is unlimited is `invalid_request`.
  Call<Adjusted> adjust(Adjustment adjustment) const;

  // Reads a page of reservations. A cursor that no page of this list gave is `invalid_request`.
  Call<ReservationPage> reservations(const ReservationQuery& query) const;
  // Reads the levels of 1 to 5,000 keys, in their order, without locks. A missing row is `unknown_key`.
  Call<std::vector<Level>> levels(std::vector<Key> keys, LevelOptions options = {}) const;

  // Reads the pool's events, and waits for the first if the query says so. It is `gone` if events past
  // `after` are no longer kept. Cancelling ends the wait.
  Call<Events> events(EventQuery query = {}) const;
  // Reads how many events are still to be relayed to each Kafka topic.
  Call<std::vector<Backlog>> backlog() const;

 private:
  stock::Service& service() const;
};

}  // namespace hotrow
