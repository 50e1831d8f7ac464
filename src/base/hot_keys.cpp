#include "base/hot_keys.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace hotrow {

void HotKeys::note(std::string_view key, std::uint64_t requests) {
  Set& set = sets_[std::hash<std::string_view>()(key) % sets_.size()];
  const std::lock_guard lock(mutex_);
  if (auto* const known = std::ranges::find(set, key, &Hit::key); known != set.end()) {
    known->requests += requests;
    return;
  }
  Hit& coldest = *std::ranges::min_element(set, {}, &Hit::requests);
  const std::uint64_t lost = std::min(coldest.requests, requests);
  for (Hit& hit : set) hit.requests -= lost;
  if (lost == requests) return;
  coldest.key = key;
  coldest.requests = requests - lost;
}

std::vector<HotKeys::Hit> HotKeys::take() {
  std::vector<Hit> hits;
  const std::lock_guard lock(mutex_);
  for (Hit& hit : sets_ | std::views::join) {
    if (hit.requests > 0) hits.push_back(std::exchange(hit, {}));
  }
  return hits;
}

}  // namespace hotrow
