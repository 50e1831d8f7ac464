#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/combiner.hpp"
#include "base/context.hpp"
#include "base/metrics.hpp"
#include "counter/buffer.hpp"
#include "counter/key_resolver.hpp"
#include "hotrow/counter.hpp"

namespace hotrow::counter {

// Takes adds to Redis. Its scripts are numbered and go one at a time, so one whose reply is lost can be sent
// again and still counts once.
class Writer {
 public:
  Writer(Context context, const Current<Binding>& binding, Buffers& buffers, HotKeys& hot_keys);

  // From any thread.
  Call<Added> add(Increment increment);
  // Refuses new adds, and ends once the accepted ones are answered.
  Call<void> close();
  // For the loop only.
  const Batching& batching() { return adds_.batching(); }

 private:
  // One add, or the sum of a key's mergeable adds, which share the promise. So Redis sees a hot key once a
  // batch.
  struct Request {
    Weight weight() const { return {callers, increment.weight().bytes}; }
    // Gives nothing if its deadline would not suit the add.
    std::optional<Call<Added>> merge(std::int64_t amount, Deadline own_deadline);

    Increment increment;
    Deadline deadline;
    Promise<Added> promise;
    std::size_t callers = 1;
  };

  Call<void> run(std::vector<Request> requests);
  Call<void> use_own_keys(std::vector<Request>& requests);
  static void answer(std::span<const Request> requests, const Result<std::string>& verdicts);
  // These give a Buffer::Verdict for each increment.
  Call<std::string> send(Buffer& buffer, std::span<const Increment> increments, Deadline deadline);
  Call<std::string> attempt(Buffer& buffer, std::span<const Increment> increments, Deadline deadline);
  Call<std::string> resend(Buffer& buffer, std::span<const Increment> increments, Error lost,
                           Deadline deadline);

  const Context context_;
  const Current<Binding>& binding_;
  Buffers& buffers_;
  HotKeys& hot_keys_;
  KeyResolver resolver_;
  std::optional<Buffer::WriterSession> session_;
  std::int64_t sequence_ = 0;
  Combiner<Request> adds_;
};

}  // namespace hotrow::counter
