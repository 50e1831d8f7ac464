#pragma once

#include <optional>

#include "hotrow/result.hpp"

namespace hotrow {

// Empty for a success, whose error().code would read `unavailable`.
template <class T>
std::optional<Code> code_of(const Result<T>& result) {
  return result ? std::nullopt : std::optional(result.error().code);
}

}  // namespace hotrow
