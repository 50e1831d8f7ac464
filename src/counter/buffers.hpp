#pragma once

#include <memory>
#include <string>
#include <vector>

#include "counter/buffer.hpp"

namespace hotrow::counter {

// The Buffer that takes a counter's adds, and former ones that may still have counts. There is a former one
// only for a moment: after the counter's id has changed, and in an upgrade. It belongs to the loop.
//
// Keep a Buffer's pointer for as long as a write to it is under way. That keeps it from being forgotten.
class Buffers {
 public:
  using Pointer = std::shared_ptr<Buffer>;

  explicit Buffers(Buffer first) : all_{std::make_shared<Buffer>(std::move(first))} {}

  const Pointer& current() const { return all_.back(); }
  // The current one comes last.
  const std::vector<Pointer>& all() const { return all_; }

  void switch_to(Buffer next) { all_.push_back(std::make_shared<Buffer>(std::move(next))); }
  void add_former(Buffer former) { all_.insert(all_.begin(), std::make_shared<Buffer>(std::move(former))); }
  // Whether it will take no more adds from this instance.
  bool is_finished(std::size_t index) const {
    return index + 1 < all_.size() && all_[index].use_count() == 1;
  }
  void forget(const Pointer& former) { std::erase(all_, former); }

 private:
  std::vector<Pointer> all_;
};

}  // namespace hotrow::counter
