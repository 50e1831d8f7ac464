#include "counter/merger.hpp"

#include <utility>

namespace hotrow::counter {
namespace {

// Small amounts cannot overflow as a sum, and a huge one that Redis refuses takes no others with it.
bool is_mergeable(const Increment& increment) {
  return increment.user.empty() && increment.id.empty() && std::in_range<std::int32_t>(increment.amount);
}

}  // namespace

std::size_t Merger::add(const Increment& increment) {
  if (is_mergeable(increment)) {
    const auto [place, is_new] = places_.try_emplace(increment.key, merged_.size());
    if (!is_new) {
      merged_[place->second].amount += increment.amount;
      return place->second;
    }
  }
  merged_.push_back(increment);
  return merged_.size() - 1;
}

}  // namespace hotrow::counter
