#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/key.hpp"
#include "sql/connection.hpp"

namespace hotrow::search {

// By key, the stamp of its last flush.
using Stamps = std::map<RowKey, std::string>;
// By key, how long to wait before the next try.
using Retries = std::map<RowKey, Duration>;

// A counter's rows whose count has yet to reach the index. take() and finish() block. Each runs one short
// transaction, which skips the rows that a flush has locked.
class Backlog {
 public:
  Backlog(const sql::Dialect& dialect, const std::string& counter)
      : dialect_(dialect), table_(dialect.own("search_backlog")), counter_(dialect.text(counter)) {}

  // For the transaction that writes these rows' counts.
  void mark(sql::Pipeline& pipeline, std::span<const RowKey> keys) const;

  // The rows that have been due for longest. Other copiers leave them alone for a moment.
  Stamps take(sql::Connection& connection, std::size_t limit) const;
  // Forgets the rows that were taken, except for the `retries` and those that have been flushed since.
  void finish(sql::Connection& connection, const Stamps& taken, Retries retries) const;

 private:
  Stamps lock(sql::Connection& connection, std::span<const RowKey> keys, std::string_view condition) const;
  void postpone(sql::Pipeline& pipeline, const Retries& retries) const;
  std::string among(std::span<const RowKey> keys) const;

  sql::Dialect dialect_;
  std::string table_;
  std::string counter_;  // as a literal
};

// The keys of a map, in its order.
std::vector<RowKey> keys_of(const auto& by_key) {
  std::vector<RowKey> keys;
  keys.reserve(by_key.size());
  for (const auto& entry : by_key) keys.push_back(entry.first);
  return keys;
}

}  // namespace hotrow::search
