#include "stock/validate.hpp"

#include <unordered_map>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace hotrow::stock {
namespace {

Error invalid(std::string detail) { return Error(Code::invalid_request, std::move(detail)); }

Result<std::vector<OrderLine>> to_wanted(std::vector<Line> items, const KeyShape& shape) {
  if (items.empty()) return invalid("items must not be empty");
  if (items.size() > limits::lines) {
    return Error(Code::too_large, fmt::format("items has more than {} lines", limits::lines));
  }
  std::vector<OrderLine> lines;
  std::unordered_map<RowKey, std::size_t> places;
  std::int64_t total = 0;  // if it fits, so does the sum of any of the lines
  for (std::size_t i = 0; i < items.size(); ++i) {
    auto canonical = shape.canonical(items[i].key);
    if (!canonical) return invalid(fmt::format("items[{}].{}", i, canonical.error().detail));
    if (items[i].quantity <= 0)
      return invalid(fmt::format("items[{}].quantity must be a positive integer", i));
    if (__builtin_add_overflow(total, items[i].quantity, &total)) {
      return invalid(fmt::format("items[{}].quantity takes the total past 64 bits", i));
    }
    const auto [place, is_new] = places.emplace(*canonical, lines.size());
    if (is_new) lines.push_back({std::move(items[i].key), *std::move(canonical)});
    lines[place->second].quantity += items[i].quantity;
  }
  return lines;
}

}  // namespace

Result<Request> validate(Request request, std::vector<Line> items, const KeyShape& shape, bool needs_user) {
  if (auto error = check_id("id", request.id)) return *error;
  if (auto error = request.user ? check_id("user", *request.user) : std::nullopt) return *error;
  if (needs_user && request.kind == Request::Kind::reserve && !request.user) {
    return invalid("user is required, since this pool has a limit for each user");
  }
  if (request.hold && (*request.hold <= Duration::zero() || *request.hold > limits::duration)) {
    return invalid(fmt::format("hold_ms must be positive, and at most {} days", limits::duration.count()));
  }
  if (auto error = json::normalise_data(request.data)) return *error;
  if (request.amends()) return request;
  auto lines = to_wanted(std::move(items), shape);
  if (!lines) return lines.error();
  request.lines = *std::move(lines);
  return request;
}

}  // namespace hotrow::stock
