#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/batched_reads.hpp"
#include "base/current.hpp"
#include "stock/binding.hpp"

namespace hotrow::stock {

// Reads how many units a pool's rows have. Calls that arrive during one query share the next, so every answer
// comes from a query that began after its call.
class LevelReader {
 public:
  // `binding` must outlive it.
  LevelReader(Context context, const Current<Binding>& binding);

  // From any thread.
  Call<std::vector<Level>> levels(std::vector<Key> keys, LevelOptions options);
  // Refuses new reads, and ends once the accepted ones are answered.
  Call<void> close() { return reads_.close(); }

 private:
  // What is available, by the key as it was asked for. A key that has no row, or fails `where`, is absent.
  using Found = std::unordered_map<RowKey, std::optional<Units>>;

  struct Question {
    Result<std::vector<Level>> answer(const Found& found) const;

    std::vector<Key> keys;
    std::vector<RowKey> row_keys;
    bool skips_missing = false;
  };

  struct Request : Question {
    Weight weight() const { return {keys.size() + 1, bytes}; }
    const std::vector<RowKey>& asked() const { return row_keys; }

    std::size_t bytes = 0;
    Deadline deadline;
    ReadPromise<std::vector<Level>> promise;
  };

  Call<std::vector<Level>> read_alone(Question question, std::optional<std::string> data);
  Call<Found> find(std::span<const Request> requests, Deadline deadline);
  Found select(sql::Connection& connection, std::span<const RowKey> keys,
               const std::optional<std::string>& data) const;

  const Context context_;
  const Current<Binding>& binding_;
  Combiner<Request> reads_;
};

}  // namespace hotrow::stock
