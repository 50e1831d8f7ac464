#pragma once

#include <cstddef>
#include <cstdint>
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
class Service;
}

// A quantity of one row.
struct Line {
  Key key;
  std::int64_t quantity = 1;
  std::string row;  // in answers: the pool's `include` columns as a JSON object, or empty
};

// What to reserve: `Order("order-81").item(7, 2).user("u5").hold(10min)`. It only stores its values, and
// Pool::reserve() validates them.
class Order {
 public:
  // The id makes the order idempotent: however often it is sent, it takes stock once.
  explicit Order(std::string id) { fields_.id = std::move(id); }

  // Adds a line. The quantity must be positive, and lines that name one row are summed.
  Order& item(Key key, std::int64_t quantity = 1) {
    fields_.items.push_back({std::move(key), quantity, {}});
    return *this;
  }
  // Names the buyer. A pool with `per_user` requires it.
  Order& user(std::string name) { return set(fields_.user, std::move(name)); }
  // Holds the units for this long, until confirm() or release(). Without it the order is confirmed at once.
  Order& hold(Duration time) { return set(fields_.hold, time); }
  // Any JSON text. It comes back in answers and events.
  Order& data(std::string json) { return set(fields_.data, std::move(json)); }

 private:
  friend class Pool;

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
  } fields_;
};

// What to add to the stock: `Delivery("delivery-3").item(7, 100)`. Pool::restock() validates it.
class Delivery {
 public:
  // The id makes the delivery idempotent. Orders and deliveries share their pool's ids.
  explicit Delivery(std::string id) : id_(std::move(id)) {}

  // Adds a line. The quantity must be positive.
  Delivery& item(Key key, std::int64_t quantity = 1) {
    items_.push_back({std::move(key), quantity, {}});
    return *this;
  }

 private:
  friend class Pool;

  std::string id_;
  std::vector<Line> items_;
};

// An order that a pool has accepted, in its present state.
struct Reservation {
  enum class State { held, confirmed, released, expired, refused };  // only Kafka intake leaves `refused`

  std::string id;
  State state = State::confirmed;
  std::vector<Line> items;  // one for each row, under the key that first named it
  std::optional<std::string> user;
  std::optional<Time> expires_at;   // of a hold that is open or has expired
  std::optional<std::string> data;  // JSON text
  bool replayed = false;            // an earlier call did the work
};

// The state's name, as HTTP shows it.
std::string_view to_string(Reservation::State state);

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

// First-come stock in one table. Every change is answered after its SQL commit, and is idempotent. A Pool is
// cheap to copy and safe to use from any thread, and no method blocks. client.hpp names the errors that every
// call can have. Besides those, a malformed argument is `invalid_request` or `too_large`, and a change that a
// constraint or trigger of yours refuses is `rejected`.
class Pool {
 public:
  // Client::pool() makes one.
  explicit Pool(std::shared_ptr<stock::Service> service) : service_(std::move(service)) {}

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
  // Adds units to every line's row, or to none. It is `unknown_key` for a missing row, and `id_reused` for an
  // id that another request has.
  Call<Restocked> restock(Delivery delivery) const;
  // Is `overloaded` while the pool's queue has no room for a request of about this size. It ends at once, so
  // a server can refuse a request before it spends time on parsing it. Success reserves no place.
  Result<void> check_capacity(std::size_t request_bytes) const;

  // Reads a reservation. It is `not_found` for an unknown id.
  Call<Reservation> reservation(std::string id) const;
  // Reads the levels of 1 to 5,000 keys, in their order, without locks. A missing row is `unknown_key`.
  Call<std::vector<Level>> levels(std::vector<Key> keys) const;

  // Reads the pool's events, and waits for the first if the query says so. It is `gone` if events past
  // `after` are no longer kept. Cancelling ends the wait.
  Call<Events> events(EventQuery query = {}) const;
  // Reads how many events are still to be relayed to each Kafka topic.
  Call<std::vector<Backlog>> backlog() const;

 private:
  std::shared_ptr<stock::Service> service_;
};

}  // namespace hotrow
