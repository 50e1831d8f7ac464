#include "stock/any.hpp"

#include <algorithm>
#include <map>

#include "stock/answers.hpp"

namespace hotrow::stock {
namespace {

// Hands rows to the lines of one request.
class RowChooser {
 public:
  RowChooser(BatchState& batch, const Request& request, const Entry* entry)
      : batch_(batch), request_(request), entry_(entry), chosen_(request) {
    chosen_.lines.clear();
    for (const OrderLine& line : request.lines) {
      if (line.filter) continue;
      const RowKey& row_key = batch.pool(line.pool).items.own_key(line.canonical);
      named_[{line.pool, row_key}] += line.quantity;
    }
  }

  std::variant<LockedRows, Result<Request>> choose() && {
    for (const OrderLine& line : request_.lines) {
      if (!line.filter) {
        chosen_.lines.push_back(line);
      } else if (auto obstacle = choose_for(line)) {
        return *std::move(obstacle);
      }
    }
    if (!shortages_.empty()) return sold_out(std::move(shortages_));
    if (waits_) return *std::move(waits_);
    if (chosen_.lines.size() > limits::lines)
      return Error(Code::too_large, "the order would have too many lines");
    return std::move(chosen_);
  }

 private:
  // Returns a verdict only if a later batch must decide. Rows that are locked or outside their window come
  // last among the candidates, and the checks of an order then wait for them or refuse them.
  std::optional<LockedRows> choose_for(const OrderLine& line) {
    PoolState& pool = batch_.pool(line.pool);
    const PoolState::Search search = search_of(pool, line, entry_ ? entry_->data : request_.data);
    const auto candidates = pool.candidates.find(search);
    if (candidates == pool.candidates.end()) return LockedRows();
    std::int64_t missing = line.quantity;
    for (const auto& [row_key, item] : candidates->second.rows) {
      if (missing == 0) break;
      if (pool.has_available ? !pool.can_estimate(row_key, search.data) : item->available.value_or(1) < 1)
        continue;
      const std::int64_t units = std::min(missing, free_units(pool, row_key, search.data));
      if (units <= 0) continue;
      if (item->locked_elsewhere && pool.has_moved) return LockedRows();
      if (item->locked_elsewhere && !waits_) waits_ = {{{line.pool, {row_key}}}, {{line.pool, {row_key}}}};
      take(pool, line, row_key, units);
      missing -= units;
    }
    if (missing == 0) return std::nullopt;
    if (pool.has_moved || !candidates->second.is_complete) return LockedRows();
    shortages_.push_back({.requested = line.quantity,
                          .available = line.quantity - missing,
                          .pool = request_.spans_pools ? line.pool : "",
                          .any = line.filter->text});
    return std::nullopt;
  }

  std::int64_t free_units(PoolState& pool, const RowKey& row_key, const std::optional<std::string>& data) {
    const std::optional<Units> available = pool.available(row_key, data);
    if (!available) return std::numeric_limits<std::int64_t>::max();
    const auto named = named_.find({pool.name, row_key});
    if (named == named_.end()) return available->whole;
    return std::max<std::int64_t>(available->whole, 0) -
           std::max<std::int64_t>(named->second - units_so_far(pool.name, row_key), 0);
  }

  // An amendment says what a line is to have, so the units that it has already are added once.
  void take(const PoolState& pool, const OrderLine& line, const RowKey& row_key, std::int64_t units) {
    const auto [named, is_new] = named_.try_emplace({line.pool, row_key});
    if (is_new) units += units_so_far(line.pool, row_key);
    named->second += units;
    chosen_.lines.push_back({.pool = line.pool,
                             .key = pool.shape->to_key(row_key),
                             .canonical = row_key,
                             .quantity = units,
                             .data = line.data});
  }

  std::int64_t units_so_far(const std::string& pool, const RowKey& row_key) const {
    if (!entry_) return 0;
    const auto line = std::ranges::find_if(
        entry_->items, [&](const Entry::Item& item) { return item.row_key == row_key && item.pool == pool; });
    return line == entry_->items.end() ? 0 : line->quantity;
  }

  BatchState& batch_;
  const Request& request_;
  const Entry* const entry_;
  Request chosen_;
  std::map<std::pair<std::string, RowKey>, std::int64_t> named_;  // what the request asks of each row so far
  std::vector<Shortage> shortages_;
  std::optional<LockedRows> waits_;
};

}  // namespace

PoolState::Search search_of(const PoolState& pool, const OrderLine& line,
                            const std::optional<std::string>& order_data) {
  return {line.filter->values, pool.probe({}, line.data ? line.data : order_data).data};
}

std::variant<LockedRows, Result<Request>> choose_rows(BatchState& batch, const Request& request,
                                                      const Entry* entry) {
  return RowChooser(batch, request, entry).choose();
}

}  // namespace hotrow::stock
