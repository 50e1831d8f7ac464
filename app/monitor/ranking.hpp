#pragma once

#include <deque>
#include <string>
#include <vector>

#include "base/hot_keys.hpp"

namespace hotrow::monitor {

// The keys of one source that have been asked for lately.
class Ranking {
 public:
  static constexpr std::size_t depth = 32;    // keys kept of each second
  static constexpr std::size_t seconds = 60;  // for which they are kept

  void add_second(std::vector<HotKeys::Hit> hits);

  // Over the seconds that are kept, the hottest first.
  std::vector<HotKeys::Hit> hottest() const;
  // The hottest, and then the latest of those that have cooled, however long ago that was.
  std::vector<std::string> notable() const;

 private:
  std::deque<std::vector<HotKeys::Hit>> seconds_;
  std::vector<std::string> latest_;
};

}  // namespace hotrow::monitor
