// Time and chance, both fixed by a seed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <random>

#include "base/loop.hpp"

namespace hotrow::simulation {

// The standard fixes the generator's output but not its distributions', so this uses none of them.
class Random {
 public:
  explicit Random(std::uint64_t seed) : generator_(seed) {}

  int between(int least, int most) {
    return least + static_cast<int>(generator_() % static_cast<std::uint64_t>(most - least + 1));
  }
  // Never true for 0.
  bool one_in(int count) { return count > 0 && between(1, count) == 1; }
  Clock::duration time_up_to(Clock::duration most) {
    return Clock::duration(generator_() % static_cast<std::uint64_t>(most.count() + 1));
  }

 private:
  std::mt19937_64 generator_;
};

// A fake clock. Steps that are due at the same time run in the order in which they were planned.
class Timeline {
 public:
  Deadline now() const { return now_; }
  void at(Deadline time, std::function<void()> step) {
    steps_.emplace(std::max(time, now_), std::move(step));
  }
  void after(Clock::duration time, std::function<void()> step) { at(now_ + time, std::move(step)); }

  // Returns once nothing is planned.
  void run() {
    while (!steps_.empty()) {
      const auto step = steps_.extract(steps_.begin());
      now_ = step.key();
      step.mapped()();
    }
  }

 private:
  Deadline now_{std::chrono::hours(1)};
  std::multimap<Deadline, std::function<void()>> steps_;
};

}  // namespace hotrow::simulation
