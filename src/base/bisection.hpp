#pragma once

#include <optional>
#include <span>
#include <vector>

namespace hotrow {

// Finds the poison items of a batch by halving. The caller tries each part that next() gives, and calls
// split() if that part is rejected. It does no I/O, so it serves coroutines and blocking code alike.
template <class T>
class Bisection {
 public:
  // `items` must outlive it.
  explicit Bisection(std::span<const T> items) {
    if (!items.empty()) untried_.push_back(items);
  }

  // The next part to try, which is at first the whole batch. Parts keep the order of the items.
  std::optional<std::span<const T>> next() {
    if (untried_.empty()) return std::nullopt;
    current_ = untried_.back();
    untried_.pop_back();
    return current_;
  }

  // Makes the halves of the last part the next two parts. False if that part is one item, and so is poison.
  [[nodiscard]] bool split() {
    if (current_.size() == 1) return false;
    untried_.push_back(current_.subspan(current_.size() / 2));
    untried_.push_back(current_.first(current_.size() / 2));
    return true;
  }

 private:
  std::span<const T> current_;
  std::vector<std::span<const T>> untried_;  // the last goes first
};

}  // namespace hotrow
