// An entry as rows of hotrow_reservation. docs/internals.md describes the body.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stock/entry.hpp"

namespace hotrow::stock {

// The body of each part of an entry with several parts starts with this, and no other body does. An id has at
// most one such entry, so no body names a pool, and renaming a pool rewrites none.
inline constexpr std::string_view joint_mark = R"({"joint")";

// One row, without its id.
struct StoredPart {
  bool is_joint() const { return body.starts_with(joint_mark); }

  std::string pool;
  std::string state;
  Time time;
  std::string body;
};

// An entry is deleted whole, when the `retain` of `keeper` has passed. Its other parts get a time that never
// comes.
StoredPart to_stored(const Entry& entry, const Entry::Part& part, std::string_view keeper);

// The entries that one id's rows make up. Throws std::exception if a row is damaged.
std::vector<Entry> to_entries(const std::string& id, std::span<const StoredPart> parts);

}  // namespace hotrow::stock
