#pragma once

#include <cstddef>

namespace hotrow {

// How much of a batch or a queue a request takes up.
struct Weight {
  Weight operator+(Weight other) const { return {rows + other.rows, bytes + other.bytes}; }
  Weight operator-(Weight other) const { return {rows - other.rows, bytes - other.bytes}; }
  bool exceeds(Weight limit) const { return rows > limit.rows || bytes > limit.bytes; }

  std::size_t rows = 0;
  std::size_t bytes = 0;
};

}  // namespace hotrow
