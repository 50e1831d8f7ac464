#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "base/context.hpp"
#include "base/current.hpp"
#include "base/scope.hpp"
#include "counter/binding.hpp"

namespace hotrow::counter {

// By the key that was asked for: the key as its row has it, or none if the database's encoding cannot hold
// it. A key with no row is left out.
using OwnKeys = std::map<RowKey, std::optional<RowKey>>;

// It blocks, and throws sql::Failure.
OwnKeys read_own_keys(sql::Connection& connection, const Binding& binding, std::span<const RowKey> keys);

// Remembers how rows spell their keys, so that Redis has one count and one set of marks for each row. It
// never fails an add: while SQL does not answer, keys that it does not know stay as they were given. It
// belongs to the loop.
class KeyResolver {
 public:
  KeyResolver(Context context, const Current<Binding>& binding)
      : context_(context), binding_(binding), scope_(context.loop) {}

  // Looks up those of `keys` that it has not seen lately. It waits for a second at most, and not at all once
  // a look-up has failed, until SQL answers again.
  Call<void> resolve(std::vector<RowKey> keys);
  // Null for a key that it does not know.
  const std::optional<RowKey>* find(const RowKey& key) const;
  // Stops retrying a failed look-up, and ends once the retry under way has.
  Call<void> close() { return scope_.close(); }

 private:
  struct CacheEntry {
    std::optional<RowKey> own;
    Deadline fresh_until;
  };

  Call<void> look_up(std::span<const RowKey> keys);
  Call<void> wait_for_database(RowKey key);

  const Context context_;
  const Current<Binding>& binding_;
  Scope scope_;
  std::unordered_map<RowKey, CacheEntry> cache_;
  std::size_t bytes_ = 0;  // of cache_, roughly
  bool is_failing_ = false;
};

}  // namespace hotrow::counter
