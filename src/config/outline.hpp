#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hotrow::config {

struct Excess {
  std::size_t line = 0;
  std::string problem;  // with its fix
};

// toml++ recurses for each part of a dotted name, and takes hundreds of bytes for each value, with no limit
// on either. This finds TOML that has too many, by counting the punctuation outside strings and comments.
std::optional<Excess> find_excess(std::string_view text);

}  // namespace hotrow::config
