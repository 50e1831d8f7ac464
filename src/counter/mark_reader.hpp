#pragma once

#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/batched_reads.hpp"
#include "base/current.hpp"
#include "counter/binding.hpp"
#include "counter/buffer.hpp"
#include "counter/key_resolver.hpp"
#include "hotrow/counter.hpp"

namespace hotrow::counter {

// Reads marks where an add would look for them: in Redis if they lapse, and otherwise in SQL. It is for a
// counter that has `once_per`.
class MarkReader {
 public:
  MarkReader(Context context, const Current<Binding>& binding, Buffers& buffers);

  // From any thread. `row_keys` are `keys` in their one spelling.
  Call<std::vector<Marked>> marks(std::string user, std::vector<Key> keys, std::vector<RowKey> row_keys);
  // Refuses new reads, and ends once the accepted ones are answered.
  Call<void> close();

 private:
  // Their keys are spelled as they were asked for.
  using Marks = std::set<Mark>;

  struct Request {
    Weight weight() const { return {keys.size() + 1, bytes}; }
    auto asked() const { return std::tie(user, row_keys); }
    std::vector<Marked> answer(const Marks& found) const;

    std::string user;
    std::vector<Key> keys;
    std::vector<RowKey> row_keys;
    std::size_t bytes = 0;
    Deadline deadline;
    ReadPromise<std::vector<Marked>> promise;
  };

  Call<void> run(std::vector<Request> requests);
  // These give those of the marks asked for that exist.
  Call<Marks> find(std::span<const Request> requests, Deadline deadline);
  Call<Marks> find_in_redis(const Marks& asked, Deadline deadline);
  Marks find_in_sql(sql::Connection& connection, const Marks& asked) const;

  const Context context_;
  const Current<Binding>& binding_;
  Buffers& buffers_;
  KeyResolver resolver_;
  Combiner<Request> reads_;
};

}  // namespace hotrow::counter
