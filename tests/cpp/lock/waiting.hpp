#pragma once

#include <chrono>
#include <optional>
#include <thread>

#include "hotrow/result.hpp"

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

template <class T>
std::optional<Code> code_of(const Result<T>& result) {
  return result ? std::nullopt : std::optional(result.error().code);
}

}  // namespace hotrow
