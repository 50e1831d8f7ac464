// Reads that arrive during one query share the next, through a Combiner.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/bisection.hpp"
#include "base/combiner.hpp"
#include "base/context.hpp"
#include "base/deadline_guard.hpp"
#include "base/key.hpp"
#include "base/stopwatch.hpp"

namespace hotrow {

inline constexpr Weight read_batch_limit{.rows = 2000, .bytes = 1U << 20};
inline constexpr Weight read_queue_limit{.rows = 200'000, .bytes = 16U << 20};
// A query that runs out of time costs its connection, so a read that is nearly late does not cut it sooner.
inline constexpr Duration shortest_read_timeout{2000};

// A Promise that adds the read's waits to its caller's trace. It must be made on the caller's thread.
template <class T>
class ReadPromise {
 public:
  Call<T> call() const { return promise_.call(); }
  void note_start(Deadline now) const { stopwatch_.begin(Stopwatch::Wait::database, now); }
  void settle(Result<T> result, Deadline now = Clock::now()) const {
    stopwatch_.begin(Stopwatch::Wait::none, now);
    promise_.settle(std::move(result));
  }

 private:
  Promise<T> promise_;
  mutable Stopwatch stopwatch_;
};

// An Answer{key, value} for each of a read's keys. `found` has the values, by the keys' one spelling.
template <class Answer, class Found>
Result<std::vector<Answer>> answer_keys(std::span<const Key> keys, std::span<const RowKey> row_keys,
                                        const Found& found, bool skips_missing) {
  std::vector<Answer> answers;
  std::vector<Key> unknown;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const auto row = found.find(row_keys[i]); row != found.end()) {
      answers.push_back({keys[i], row->second});
    } else if (!skips_missing) {
      unknown.push_back(keys[i]);
    }
  }
  if (!unknown.empty()) return unknown_keys(std::move(unknown));
  return answers;
}

// Answers a batch of reads, each by its deadline, on the loop. `find(part, deadline)` gives a Call with what
// some of them need, from which a Request's answer() takes its own, and whose asked() are equal if they need
// the same. A key or a user that the database rejects, such as a value that is not in an enum, fails only its
// own request.
template <class Request, class Find>
Call<void> answer_reads(Context context, std::vector<Request> requests, Find find) {
  context.loop.assert_current();
  refuse_late(requests);
  if (requests.empty()) co_return done;
  const DeadlineGuard guard(context.loop, requests,
                            Error(Code::unavailable, "a store did not answer in time"));
  for (const Deadline now = Clock::now(); const Request& request : requests) request.promise.note_start(now);
  Bisection<Request> parts(requests);
  while (const auto part = parts.next()) {
    const Deadline latest = std::ranges::max_element(*part, {}, &Request::deadline)->deadline;
    const auto found = co_await find(*part, std::max(latest, Clock::now() + shortest_read_timeout));
    if (!found && found.error().code == Code::rejected) {
      // In order, so that a crowd which asks the same is not searched one by one.
      if (part->size() == requests.size()) std::ranges::sort(requests, {}, &Request::asked);
      if (part->front().asked() != part->back().asked() && parts.split()) continue;
    }
    for (const Deadline now = Clock::now(); const Request& request : *part) {
      if (found) {
        request.promise.settle(request.answer(*found), now);
      } else {
        request.promise.settle(found.error(), now);
      }
    }
  }
  co_return done;
}

}  // namespace hotrow
