#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotrow/result.hpp"

namespace hotrow {

// A key in its one spelling, which is also how Redis and our tables store it: an integer in plain decimal, a
// uuid in lower case with dashes, a date as YYYY-MM-DD, text as it is, and a composite key as a JSON array of
// those strings. Two RowKeys can still name one row, where the column's collation ignores case or trailing
// spaces.
using RowKey = std::string;

enum class KeyType { integer, text, uuid, date };

// The types of a table's key columns.
class KeyShape {
 public:
  explicit KeyShape(std::vector<KeyType> types) : types_(std::move(types)) {}

  // An error is an `invalid_request` that names `field`.
  Result<RowKey> canonical(const Key& key, std::string_view field = "key") const;
  // The keys of one read: at least one, and at most limits::lines.
  Result<std::vector<RowKey>> canonical(const std::vector<Key>& keys) const;

  // Convert between a key and its parts, one for each column. Neither validates the parts.
  RowKey join(std::vector<std::string> parts) const;
  std::vector<std::string> split(const RowKey& key) const;

  // The key of a row, as a caller would write it.
  Key to_key(const RowKey& own_key) const;

  // Sorts keys or own keys as an index would, but text by its bytes whatever the collation.
  void sort(std::vector<RowKey>& keys) const;

  const std::vector<KeyType>& types() const { return types_; }

 private:
  std::vector<KeyType> types_;
};

// Where a key is unique only among some rows, a row's own key has its primary key too. Any other own key is
// just the key.
RowKey with_primary_key(const RowKey& key, const RowKey& primary_key);
// These two take apart what with_primary_key() has made. An own key that is just a key has no primary key.
RowKey key_within(const RowKey& own_key);
std::optional<RowKey> primary_key_within(const RowKey& own_key);

// Lower case with dashes, from 32 hex digits with or without them.
std::optional<std::string> canonical_uuid(std::string_view text);

// An `unknown_key` for these keys.
Error unknown_keys(std::vector<Key> keys);

}  // namespace hotrow
