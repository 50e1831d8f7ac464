#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace hotrow {

// Finds the keys that are asked for most, in fixed memory and at the cost of one hash a request. Any thread
// may use it.
//
// Keys are hashed to sets, and each set is a Misra-Gries summary: a key that finds no room takes one request
// off every key there. So a count is never too high, and is exact unless its set was crowded.
class HotKeys {
 public:
  struct Hit {
    std::string key;
    std::uint64_t requests = 0;
  };

  void note(std::string_view key, std::uint64_t requests = 1);
  // What was noted since the last call, in no order.
  std::vector<Hit> take();

 private:
  using Set = std::array<Hit, 4>;

  std::mutex mutex_;
  std::array<Set, 64> sets_;
};

}  // namespace hotrow
