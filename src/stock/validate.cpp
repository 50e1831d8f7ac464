#include "stock/validate.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace hotrow::stock {
namespace {

Error invalid(std::string detail) { return Error(Code::invalid_request, std::move(detail)); }

std::optional<Error> check_quantity(Request::Kind kind, std::size_t index, std::int64_t quantity) {
  if (kind == Request::Kind::adjust || quantity > 0 || (kind == Request::Kind::amend && quantity == 0))
    return std::nullopt;
  return invalid(fmt::format("items[{}].quantity must be {}a positive integer", index,
                             kind == Request::Kind::amend ? "0 or " : ""));
}

Result<OrderLine> to_order_line(const Request& request, std::size_t index, Line item,
                                const FindPool& find_pool) {
  if (item.pool.empty()) item.pool = request.pool;
  if (item.pool.empty()) return invalid(fmt::format("items[{}].pool is required", index));
  const Result<LineRules> rules = find_pool(item.pool);
  if (!rules)
    return Error(rules.error().code, fmt::format("items[{}].pool: {}", index, rules.error().detail));
  if (rules->needs_user && request.kind == Request::Kind::reserve && !request.user)
    return invalid(fmt::format("user is required, since the pool {} has a limit for each user", item.pool));
  auto canonical = rules->shape->canonical(item.key);
  if (!canonical) return invalid(fmt::format("items[{}].{}", index, canonical.error().detail));
  if (auto error = check_quantity(request.kind, index, item.quantity)) return *error;
  return OrderLine{std::move(item.pool), std::move(item.key), *std::move(canonical), item.quantity};
}

Result<std::vector<OrderLine>> to_order_lines(const Request& request, std::vector<Line> items,
                                              const FindPool& find_pool) {
  if (items.empty()) return invalid("items must not be empty");
  if (items.size() > limits::lines)
    return Error(Code::too_large, fmt::format("items has more than {} lines", limits::lines));
  std::vector<OrderLine> lines;
  std::map<std::pair<std::string, RowKey>, std::size_t> places;
  std::int64_t total = 0;  // if it fits, so does the sum of any of the lines
  for (std::size_t i = 0; i < items.size(); ++i) {
    Result<OrderLine> line = to_order_line(request, i, std::move(items[i]), find_pool);
    if (!line) return line.error();
    if (request.kind != Request::Kind::adjust && items.size() > 1) {
      if (__builtin_add_overflow(total, line->quantity, &total))
        return invalid(fmt::format("items[{}].quantity takes the total past 64 bits", i));
      if (const auto [place, is_new] = places.try_emplace({line->pool, line->canonical}, lines.size());
          !is_new) {
        lines[place->second].quantity += line->quantity;
        continue;
      }
    }
    lines.push_back(*std::move(line));
  }
  return lines;
}

std::optional<Error> check_change(const Request& request) {
  if (auto error = check_id("change", request.change)) return error;
  if (request.expect > Reservation::State::confirmed) return invalid("expect must be held or confirmed");
  if (request.hold && request.kind != Request::Kind::amend) return invalid("hold_ms is not for a release");
  if (request.hold && request.expect != Reservation::State::held)
    return invalid("hold_ms is only for a reservation that is held");
  return std::nullopt;
}

}  // namespace

Result<Request> validate(Request request, std::vector<Line> items, const FindPool& find_pool) {
  if (auto error = check_id("id", request.id)) return *error;
  const char* const user_field = request.kind == Request::Kind::adjust ? "actor" : "user";
  if (auto error = request.user ? check_id(user_field, *request.user) : std::nullopt) return *error;
  if (request.hold && (*request.hold <= Duration::zero() || *request.hold > limits::duration))
    return invalid(fmt::format("hold_ms must be positive, and at most {} days", limits::duration.count()));
  if (auto error = json::normalise_data(request.data)) return *error;
  if (auto error = request.changes_lines() ? check_change(request) : std::nullopt) return *error;
  if (request.brings_id() || request.changes_lines()) {
    auto lines = to_order_lines(request, std::move(items), find_pool);
    if (!lines) return lines.error();
    request.lines = *std::move(lines);
  }
  const auto is_elsewhere = [&](const OrderLine& line) { return line.pool != request.pool; };
  request.spans_pools = request.pool.empty() || std::ranges::any_of(request.lines, is_elsewhere);
  return request;
}

}  // namespace hotrow::stock
