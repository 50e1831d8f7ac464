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

// An add with more than a key and an amount: `Add(post_id).by(-1).user("u5").id("click-9")`. It only stores
// its values, and Counter::add() validates them.
class Add {
 public:
  explicit Add(Key key) : key_(std::move(key)) {}

  // Sets the amount, which may be negative. The default is 1.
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
  // Makes the add idempotent for ten minutes.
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

// The answer to an add.
struct Added {
  bool counted = true;  // false for a repeat of an id or a user
};

// The count of one key: what is stored in SQL plus what is pending.
struct Count {
  Key key;
  std::int64_t value = 0;
};

// How to read counts.
struct CountOptions {
  bool skips_missing = false;  // leaves out the keys that have no row, in place of `unknown_key`
};

// Whether a user has counted for one key, and has not taken that back.
struct Marked {
  Key key;
  bool marked = false;
};

// What a flush did, in numbers of rows.
struct Flushed {
  std::int64_t rows = 0;
  std::int64_t deferred = 0;  // locked, full, rejecting or missing: kept in SQL and tried again
  std::int64_t dropped = 0;   // lost to a row that stays missing, the floor or a count past 64 bits
};

// A count in one column. Adds gather in Redis, unless their marks are in SQL, and reach the column exactly
// once. A Counter is cheap to copy and safe to use from any thread, and no method blocks. client.hpp names
// the errors that every call can have.
class Counter {
 public:
  // Client::counter() makes one.
  explicit Counter(std::shared_ptr<counter::Service> service) : service_(std::move(service)) {}

  // Adds `by` to the key's count. It has no id, so a retry after `outcome_unknown` may count twice.
  Call<Added> add(Key key, std::int64_t by = 1) const;
  // Adds to the key's count. Both forms are `invalid_request` for a malformed key, user or id, and `rejected`
  // if the count would overflow.
  Call<Added> add(Add add) const;
  // Reads the counts of 1 to 5,000 keys, pending adds included. A key with no row is `unknown_key`, unless
  // the counter creates rows or `options` skip it.
  Call<std::vector<Count>> values(std::vector<Key> keys, CountOptions options = {}) const;
  // Reads the user's marks on 1 to 5,000 keys, with one answer for each key, whether or not it has a row. It
  // is `invalid_request` if the counter has no `once_per`.
  Call<std::vector<Marked>> marks(std::string user, std::vector<Key> keys) const;
  // Ends once every add acknowledged before this call is in SQL. Each step has its own deadline. If it fails,
  // the counts stay pending for the next flush.
  Call<Flushed> flush() const;

 private:
  std::shared_ptr<counter::Service> service_;
};

}  // namespace hotrow
