#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "base/batched_reads.hpp"
#include "base/current.hpp"
#include "counter/binding.hpp"
#include "counter/buffer.hpp"
#include "hotrow/counter.hpp"

namespace hotrow::counter {

// Reads stored plus pending. Redis comes first and SQL second, at one moment, so an entry that a flush moves
// in between is seen in both, and SQL says to leave it out.
class Reader {
 public:
  Reader(Context context, const Current<Binding>& binding, Buffers& buffers);

  // From any thread. `row_keys` are `keys` in their one spelling.
  Call<std::vector<Count>> values(std::vector<Key> keys, std::vector<RowKey> row_keys, CountOptions options);
  // Refuses new reads, and ends once the accepted ones are answered.
  Call<void> close() { return reads_.close(); }

 private:
  // A key that has no row is absent, unless the counter creates rows.
  using Found = std::unordered_map<RowKey, std::int64_t>;

  struct Reading {
    Found found;
    std::vector<RowKey> own_keys;  // of rows that were asked for only under other spellings
  };

  struct Request {
    Weight weight() const { return {keys.size() + 1, bytes}; }
    const std::vector<RowKey>& asked() const { return row_keys; }
    Result<std::vector<Count>> answer(const Found& found) const;

    std::vector<Key> keys;
    std::vector<RowKey> row_keys;
    CountOptions options;
    std::size_t bytes = 0;
    Deadline deadline;
    ReadPromise<std::vector<Count>> promise;
  };

  Call<void> run(std::vector<Request> requests);
  Call<Found> find(std::span<const Request> requests, Deadline deadline);
  Call<Reading> read(std::span<const RowKey> keys, Deadline deadline);
  Reading add_stored(sql::Connection& connection, std::span<const RowKey> keys,
                     std::span<const Entry> entries) const;

  const Context context_;
  const Current<Binding>& binding_;
  Buffers& buffers_;
  Combiner<Request> reads_;
};

}  // namespace hotrow::counter
