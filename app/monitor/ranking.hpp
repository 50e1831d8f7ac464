#pragma once

#include <deque>
#include <string>
#include <vector>

#include "hotrow/stats.hpp"

namespace hotrow::monitor {

// The keys of one source that have been asked for lately.
class Ranking {
 public:
  static constexpr std::size_t depth = 32;    // keys kept of each second
  static constexpr std::size_t seconds = 60;  // for which they are kept

  // Adds the hottest keys of one second, and forgets the oldest second once the window is full.
  void add_second(std::vector<HotKey> hits);

  // Over the seconds that are kept, the hottest first.
  std::vector<HotKey> hottest() const;
  // The hottest, and then the latest of those that have cooled, however long ago that was.
  std::vector<std::string> notable() const;

 private:
  std::deque<std::vector<HotKey>> seconds_;
  std::vector<std::string> latest_;
};

}  // namespace hotrow::monitor
