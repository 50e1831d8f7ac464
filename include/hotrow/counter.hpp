#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hotrow/call.hpp"

namespace hotrow {
namespace counter {
class Service;
}

// An add with more than a key and an amount: `Add(post_id).by(-1).user("u5").id("click-9")`.
class Add {
 public:
  explicit Add(Key key) : key_(std::move(key)) {}

  Add& by(std::int64_t amount) {
    by_ = amount;
    return *this;
  }
  // With `once_per`, a user counts once. If that is "forever", the add is answered after its commit in SQL,
  // and is `unknown_key` for a key with no row.
  Add& user(std::string name) {
    user_ = std::move(name);
    return *this;
  }
  // Makes the add safe to send again for ten minutes.
  Add& id(std::string text) {
    id_ = std::move(text);
    return *this;
  }

 private:
  friend class Counter;

  Key key_;
  std::int64_t by_ = 1;
  std::optional<std::string> user_;
  std::optional<std::string> id_;
};

struct Added {
  bool counted = true;  // false for a repeat of an id or a user
};

struct Count {
  Key key;
  std::int64_t value = 0;
};

// Counts of rows.
struct Flushed {
  std::int64_t rows = 0;
  std::int64_t deferred = 0;  // locked, full, rejecting or missing: kept in SQL and tried again
  std::int64_t dropped = 0;   // lost to a row that stays missing, the floor or a count past 64 bits
};

// A count in one column. Adds gather in Redis, unless their marks are in SQL, and reach it exactly once.
// A Counter is cheap to copy and safe to use from any thread.
class Counter {
 public:
  explicit Counter(std::shared_ptr<counter::Service> service) : service_(std::move(service)) {}

  Call<Added> add(Key key, std::int64_t by = 1) const;
  Call<Added> add(Add add) const;
  // Stored plus pending. A key with no row is `unknown_key`, unless the counter creates rows.
  Call<std::vector<Count>> values(std::vector<Key> keys) const;
  // Ends once every add acknowledged before this call is in SQL. Each step has its own deadline.
  Call<Flushed> flush() const;

 private:
  std::shared_ptr<counter::Service> service_;
};

}  // namespace hotrow
