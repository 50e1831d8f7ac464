#pragma once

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

struct Line {
  Key key;
  std::int64_t quantity = 1;
  std::string row;  // in answers: the pool's `include` columns as a JSON object, or empty
};

// What to reserve: `Order("order-81").item(7, 2).user("u5").hold(10min)`.
class Order {
 public:
  // The id makes the order safe to send again: it takes stock once.
  explicit Order(std::string id) { fields_.id = std::move(id); }

  Order& item(Key key, std::int64_t quantity = 1) {
    fields_.items.push_back({std::move(key), quantity, {}});
    return *this;
  }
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

// What to put on the shelf: `Delivery("delivery-3").item(7, 100)`. It shares its pool's ids with orders.
class Delivery {
 public:
  explicit Delivery(std::string id) : id_(std::move(id)) {}

  Delivery& item(Key key, std::int64_t quantity = 1) {
    items_.push_back({std::move(key), quantity, {}});
    return *this;
  }

 private:
  friend class Pool;

  std::string id_;
  std::vector<Line> items_;
};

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

std::string_view to_string(Reservation::State state);

struct Restocked {
  std::string id;
  std::vector<Line> items;
  bool replayed = false;
};

struct Level {
  Key key;
  std::optional<Units> available;  // none when unlimited
};

// First-come stock in one table. Every change is answered after its SQL commit, and is safe to repeat.
// A Pool is cheap to copy and safe to use from any thread.
class Pool {
 public:
  explicit Pool(std::shared_ptr<stock::Service> service) : service_(std::move(service)) {}

  // Takes every line or none.
  Call<Reservation> reserve(Order order) const;
  Call<Reservation> confirm(std::string id) const;
  // Moves a hold's deadline to `hold` from now.
  Call<Reservation> extend(std::string id, Duration hold) const;
  // Gives held or confirmed units back. For an unknown id it blocks a reserve() that arrives late.
  Call<Reservation> release(std::string id, std::optional<Reservation::State> expect = {}) const;
  Call<Restocked> restock(Delivery delivery) const;

  Call<Reservation> reservation(std::string id) const;
  Call<std::vector<Level>> levels(std::vector<Key> keys) const;

  // `gone` if events past `after` are no longer kept. Cancelling ends the wait.
  Call<Events> events(EventQuery query = {}) const;
  Call<std::vector<Backlog>> backlog() const;

 private:
  std::shared_ptr<stock::Service> service_;
};

}  // namespace hotrow
