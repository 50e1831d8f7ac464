#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace hotrow {

// Names a row of your table: `7`, `"sku-1"`, or `Key(store_id, "sku-1")` for a composite key.
// The column's type decides what it means, so `1`, `"1"` and `"01"` are the same integer key.
class Key {
 public:
  // The value of one key column. It is unsigned only if it is too large for a signed integer.
  using Part = std::variant<std::int64_t, std::uint64_t, std::string>;

  // Takes an integer or a string for each key column. A key that does not fit the columns is refused by the
  // call that gets it, as `invalid_request`.
  template <class... Parts>
    requires(sizeof...(Parts) > 0 &&
             ((std::integral<Parts> || std::convertible_to<const Parts&, std::string_view>) && ...))
  Key(const Parts&... parts) {
    parts_.reserve(sizeof...(parts));
    (parts_.push_back(to_part(parts)), ...);
  }
  // Names no row. A line with a filter has this key.
  Key() = default;
  // For a number of columns that is known only at run time.
  explicit Key(std::vector<Part> parts) : parts_(std::move(parts)) {}

  // The values as they were given.
  const std::vector<Part>& parts() const { return parts_; }
  // Compares the values as they were given, so `1` and `"1"` differ here.
  bool operator==(const Key&) const = default;

 private:
  static Part to_part(std::string_view text) { return std::string(text); }
  static Part to_part(std::integral auto number) {
    if (std::in_range<std::int64_t>(number)) return static_cast<std::int64_t>(number);
    return static_cast<std::uint64_t>(number);
  }

  std::vector<Part> parts_;
};

}  // namespace hotrow
