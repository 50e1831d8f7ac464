// What hotrow parses itself. scripts/fuzz mutates each target's seeds, and the tests run them as they are.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hotrow::fuzz {

struct Target {
  // Whether the input is valid. It throws or crashes only at a bug.
  bool (*accepts)(std::string_view input);
  std::vector<std::string> seeds;  // all valid
};

const std::map<std::string, Target>& targets();

}  // namespace hotrow::fuzz
