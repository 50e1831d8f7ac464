#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <list>
#include <vector>

#include "tests/simulation/timeline.hpp"

namespace hotrow::simulation {

// Row locks as InnoDB has them: shared or exclusive, and granted in order of arrival.
class RowLocks {
 public:
  using Owner = std::uint64_t;
  enum class Mode { shared, exclusive };

  RowLocks(Timeline& timeline, std::size_t rows) : timeline_(timeline), queues_(rows) {}

  // As SKIP LOCKED does.
  bool try_lock(std::size_t row, Owner owner) {
    std::list<Claim>& queue = queues_.at(row);
    if (queue.empty()) queue.push_back({.owner = owner});
    return queue.front().owner == owner;
  }

  // Calls `then` later, with whether the lock was granted within `limit`.
  void lock(std::size_t row, Owner owner, Mode mode, Clock::duration limit, std::function<void(bool)> then) {
    queues_.at(row).push_back({owner, mode, std::move(then)});
    grant(row);
    if (queues_[row].back().then) timeline_.after(limit, [this, row, owner] { time_out(row, owner); });
  }

  void unlock_all(Owner owner) {
    for (std::size_t row = 0; row < queues_.size(); ++row) {
      if (queues_[row].remove_if([&](const Claim& claim) { return claim.owner == owner; }) > 0) grant(row);
    }
  }

 private:
  struct Claim {
    Owner owner = 0;
    Mode mode = Mode::exclusive;
    std::function<void(bool)> then;  // empty once it is granted
  };

  void grant(std::size_t row) {
    std::list<Claim>& queue = queues_[row];
    for (Claim& claim : queue) {
      const bool shares = claim.mode == Mode::shared && queue.front().mode == Mode::shared;
      if (&claim != &queue.front() && !shares) return;
      if (claim.then) timeline_.after({}, [then = std::exchange(claim.then, nullptr)] { then(true); });
    }
  }

  void time_out(std::size_t row, Owner owner) {
    const auto claim = std::ranges::find(queues_[row], owner, &Claim::owner);
    if (claim == queues_[row].end() || !claim->then) return;
    const auto then = std::move(claim->then);
    queues_[row].erase(claim);
    grant(row);
    then(false);
  }

  Timeline& timeline_;
  std::vector<std::list<Claim>> queues_;
};

}  // namespace hotrow::simulation
