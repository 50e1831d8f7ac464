// The scheduler's limits and times, and its one retry policy.
#pragma once

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "commit/scheduler/protocol.hpp"

namespace hotrow::commit {

// A request that is heavier than a batch goes alone.
inline constexpr Weight batch_limit{.rows = 990, .bytes = 1U << 20};
// Each lane admits this much, and as much again of requests that are blocked or isolated.
inline constexpr Weight queue_limit{.rows = 50'000, .bytes = 32U << 20};
inline constexpr Weight normal_request_limit{.rows = 100, .bytes = 16U << 10};

// The lane of a caller's request, which depends only on its size.
inline Lane lane_for(Weight weight) {
  return weight.exceeds(normal_request_limit) ? Lane::large : Lane::normal;
}

// A request that is nearly late does not cut its batch's time to less than this.
inline constexpr Duration shortest_batch_timeout{2000};
// How often blocked requests try again while no transaction waits for their rows.
inline constexpr Duration poll_interval{100};

// A batch that waits behind other instances' batches cannot take the requests that arrive meanwhile. So the
// next one spends part of that wait before it begins, and there are fewer and larger batches.
inline Clock::duration pause_after(Clock::duration source_wait) {
  return std::min<Clock::duration>(source_wait, Duration(20)) / 2;
}

// How many transactions may wait for rows at once, and how many of those for `long_wait`.
inline constexpr std::size_t max_waits = 4;
inline constexpr std::size_t max_long_waits = 2;
// A row that stays locked for `short_wait` is taken to be in a long transaction. MySQL cannot wait for less.
inline constexpr std::chrono::seconds short_wait{1};
inline constexpr std::chrono::seconds long_wait{3};

// How long a wait for several rows may keep the first of them while it waits for the others.
inline constexpr std::chrono::seconds longest_partial_lock{3};

// How long a failed write may hold up its lane, in a search for a poison request that may not exist.
inline constexpr Duration longest_search{250};

// What a request has been through, and so how it is tried next.
struct Retry {
  enum class Next { refuse, requeue, isolate };

  // Takes note that the request's batch of `batch_size` has failed.
  //
  // An error that one request may have caused halves the batches of all that shared it, until the poison
  // request fails alone. Where each failure costs a lock wait, they go one by one from the start.
  Next after(const Failed& failure, std::size_t batch_size, Deadline deadline, Deadline now) {
    using enum Failed::Cause;
    const bool was_lost_before = std::exchange(was_lost, failure.cause == lost);
    switch (failure.cause) {
      case read_conflict: return Next::requeue;
      case lost: return was_lost_before ? Next::refuse : Next::requeue;
      case fatal: return Next::refuse;
      case bad_request: max_batch = batch_size / 2; return batch_size == 1 ? Next::refuse : Next::requeue;
      case invalid_write:
      case write_conflict: break;
    }
    const bool was_slow = failure.lock_wait >= longest_search;
    max_batch = was_slow ? 1 : std::max<std::size_t>(batch_size / 2, 1);
    search_ends = std::min(search_ends, now + longest_search);
    if (batch_size > 1 && !was_slow && now < search_ends) return Next::requeue;  // which keeps their order
    if (failure.cause == invalid_write) return Next::refuse;
    // A request that may be innocent goes before every poison request that is due for a retry.
    not_before = batch_size == 1 ? back_off(failure.lock_wait, deadline, now) : Deadline();
    return Next::isolate;
  }

  std::size_t max_batch = std::numeric_limits<std::size_t>::max();  // in requests
  Deadline not_before;                                              // while it is isolated
  Deadline search_ends = Deadline::max();
  Duration pause{10};
  bool was_lost = false;

 private:
  // The pause doubles up to a second. On MySQL each try blocks the pool for a second, so the pause is at
  // least three times the lock wait. There is still one try shortly before the deadline.
  Deadline back_off(Clock::duration lock_wait, Deadline deadline, Deadline now) {
    const Deadline due = now + std::max<Clock::duration>(pause, 3 * lock_wait);
    pause = std::min(2 * pause, Duration(1000));
    const Deadline last_try = deadline - lock_wait - Duration(250);
    return now < last_try ? std::min(due, last_try) : due;
  }
};

}  // namespace hotrow::commit
