#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/key.hpp"
#include "base/weight.hpp"

namespace hotrow::counter {

struct Increment {
  bool operator==(const Increment&) const = default;
  Weight weight() const { return {1, key.size() + user.size() + id.size()}; }

  RowKey key;
  std::int64_t amount = 0;
  std::string user;                 // empty unless once_per applies
  std::string id;                   // empty if there is none
  std::optional<RowKey> given_key;  // as the caller spelled it, if `key` is its row's other spelling
};

// Sums the increments of a key that need no verdict of their own, so that Redis sees a hot key once a batch.
class Merger {
 public:
  // The place in merged() of the increment that now stands for this one, which must outlive the Merger.
  std::size_t add(const Increment& increment);
  const std::vector<Increment>& merged() const { return merged_; }

 private:
  std::vector<Increment> merged_;
  std::unordered_map<std::string_view, std::size_t> places_;
};

}  // namespace hotrow::counter
