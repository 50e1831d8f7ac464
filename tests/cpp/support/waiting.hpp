#pragma once

#include <chrono>
#include <thread>

#include "hotrow/time.hpp"

namespace hotrow {

// Whether `condition` comes true within 20 seconds.
bool comes_true(const auto& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(Duration(5));
  }
  return true;
}

}  // namespace hotrow
