#include "stock/validate.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>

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

Result<Filter> to_filter(const Any& any, const LineRules& rules, const std::string& field) {
  if (!rules.filter_columns) return invalid(field + " needs the setting `any`, which the pool lacks");
  const std::vector<FilterColumn>& columns = *rules.filter_columns;
  Filter filter{.values = std::vector<std::optional<RowKey>>(columns.size())};
  json::Object text;
  for (const auto& [name, value] : any) {
    const auto column = std::ranges::find(columns, name, &FilterColumn::name);
    if (column == columns.end()) {
      const auto names = columns | std::views::transform(&FilterColumn::name);
      return invalid(fmt::format("{} may only have these columns: {}", field, fmt::join(names, ", ")));
    }
    const auto canonical = column->shape.canonical(value, fmt::format("{}.{}", field, name));
    if (!canonical) return canonical.error();
    filter.values.at(column - columns.begin()) = *canonical;
    text[name] = json::from(column->shape.to_key(*canonical));
  }
  filter.text = json::write(std::move(text));
  return filter;
}

// It leaves the pools' names out, so that it outlives a rename.
std::string digest_of_lines(const std::vector<OrderLine>& lines) {
  if (std::ranges::none_of(lines, [](const OrderLine& line) { return line.filter || line.data; })) return {};
  std::map<std::string, std::int64_t> quantities;
  for (const OrderLine& line : lines) {
    const std::string data = line.data ? json::write_sorted(json::parse(*line.data, "data").value()) : "";
    quantities[json::write(json::Array{line.canonical, line.filter ? line.filter->text : "", data})] +=
        line.quantity;
  }
  std::string text;
  for (const auto& [line, quantity] : quantities) text += line + std::to_string(quantity);
  return digest_of(text);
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
  const bool is_stocking = request.kind == Request::Kind::restock || request.kind == Request::Kind::adjust;
  if (is_stocking && !rules->restock_refusal.empty()) return invalid(std::string(rules->restock_refusal));
  if (auto error = check_quantity(item.any ? Request::Kind::reserve : request.kind, index, item.quantity))
    return *error;
  if (auto error = json::normalise_data(item.data))
    return Error(error->code, fmt::format("items[{}].{}", index, error->detail));
  if (item.any) {
    const bool may_choose = request.kind == Request::Kind::reserve || request.kind == Request::Kind::amend;
    if (!may_choose) return invalid(fmt::format("items[{}].any is only for reserve and amend", index));
    if (!item.key.parts().empty())
      return invalid(fmt::format("items[{}] must have either key or any", index));
    auto filter = to_filter(*item.any, *rules, fmt::format("items[{}].any", index));
    if (!filter) return filter.error();
    return OrderLine{.pool = std::move(item.pool),
                     .quantity = item.quantity,
                     .data = std::move(item.data),
                     .filter = *std::move(filter)};
  }
  auto canonical = rules->shape->canonical(item.key);
  if (!canonical) return invalid(fmt::format("items[{}].{}", index, canonical.error().detail));
  return OrderLine{.pool = std::move(item.pool),
                   .key = std::move(item.key),
                   .canonical = *std::move(canonical),
                   .quantity = item.quantity,
                   .data = std::move(item.data)};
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
      const auto [place, is_new] = places.try_emplace({line->pool, line->canonical}, lines.size());
      if (!is_new && !line->filter && !lines[place->second].filter &&
          line->data == lines[place->second].data) {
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
    request.digest = digest_of_lines(request.lines);
  }
  const auto is_elsewhere = [&](const OrderLine& line) { return line.pool != request.pool; };
  request.spans_pools = request.pool.empty() || std::ranges::any_of(request.lines, is_elsewhere);
  return request;
}

}  // namespace hotrow::stock
