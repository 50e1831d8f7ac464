#include "stock/any.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "base/json.hpp"
#include "base/units.hpp"
#include "stock/answers.hpp"
#include "stock/order_checks.hpp"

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
      Named& named = named_[{line.pool, row_key}];
      named = {named.units + line.quantity, line.data};
    }
  }

  std::variant<LockedRows, Result<Request>> choose() && {
    for (const OrderLine& line : request_.lines) {
      if (!line.filter) {
        chosen_.lines.push_back(line);
      } else if (auto verdict = choose_for(line)) {
        return *std::move(verdict);
      }
    }
    if (off_sale_) return *std::move(off_sale_);
    if (!shortages_.empty()) return sold_out(std::move(shortages_));
    if (chosen_.lines.size() > limits::lines)
      return Error(Code::too_large, "the order would have too many lines");
    if (waits_) return *std::move(waits_);
    return std::move(chosen_);
  }

 private:
  // Returns a verdict only if a later batch must decide. Rows that others have locked come last among the
  // candidates, and the request then waits for the first that it needs.
  std::optional<LockedRows> choose_for(const OrderLine& line) {
    PoolState& pool = batch_.pool(line.pool);
    const PoolState::Search search = search_of(pool, line, entry_ ? entry_->data : request_.data);
    const auto candidates = pool.candidates.find(search);
    if (candidates == pool.candidates.end()) return LockedRows();
    std::int64_t missing = line.quantity;
    std::optional<Error> off_sale;
    for (const auto& [row_key, item] : candidates->second.rows) {
      if (missing == 0 || chosen_.lines.size() > limits::lines) return std::nullopt;
      if (!item->listed ||
          (pool.has_available ? !pool.can_estimate(row_key, search.data) : item->available.value_or(1) < 1))
        continue;
      const std::int64_t units = std::min(missing, free_units(pool, row_key, search.data));
      if (units <= 0 || has_other_data(line, row_key)) continue;
      if (auto refusal = check_window(*item, batch_.now)) {
        if (!off_sale || refusal->code == Code::not_open) off_sale = std::move(refusal);
        continue;
      }
      if (item->locked_elsewhere && pool.has_moved) return LockedRows();
      if (item->locked_elsewhere && !waits_) waits_ = {{{line.pool, {row_key}}}, {{line.pool, {row_key}}}};
      take(pool, line, row_key, units);
      missing -= units;
    }
    if (missing == 0 || chosen_.lines.size() > limits::lines) return std::nullopt;
    if (pool.has_moved || (!candidates->second.is_complete && !off_sale)) return LockedRows();
    if (off_sale && missing == line.quantity) off_sale_ = std::move(off_sale);
    shortages_.push_back({.requested = line.quantity,
                          .available = line.quantity - missing,
                          .pool = request_.spans_pools ? line.pool : "",
                          .any = line.filter->text});
    return std::nullopt;
  }

  // A row has one line, and so one data.
  bool has_other_data(const OrderLine& line, const RowKey& row_key) const {
    const auto named = named_.find({line.pool, row_key});
    if (named != named_.end() && !json::same(named->second.data, line.data)) return true;
    const Entry::Item* kept = line_so_far(line.pool, row_key);
    return kept && !json::same(kept->data, line.data);
  }

  std::int64_t free_units(PoolState& pool, const RowKey& row_key, const std::optional<std::string>& data) {
    const std::optional<Units> available = pool.available(row_key, data);
    if (!available) return std::numeric_limits<std::int64_t>::max();
    const auto named = named_.find({pool.name, row_key});
    if (named == named_.end()) return available->whole;
    const Entry::Item* kept = line_so_far(pool.name, row_key);
    return (*available - std::max(named->second.units - (kept ? kept->quantity : 0), Units())).whole;
  }

  // An amendment says what a line is to have, so the units that it has already are added once.
  void take(const PoolState& pool, const OrderLine& line, const RowKey& row_key, Units units) {
    const auto [named, is_new] = named_.try_emplace({line.pool, row_key}, Named{.data = line.data});
    if (const Entry::Item* kept = is_new ? line_so_far(line.pool, row_key) : nullptr)
      units = units + kept->quantity;
    named->second.units = named->second.units + units;
    chosen_.lines.push_back({.pool = line.pool,
                             .key = pool.shape->to_key(row_key),
                             .canonical = row_key,
                             .quantity = units.whole,
                             .data = line.data});
  }

  const Entry::Item* line_so_far(const std::string& pool, const RowKey& row_key) const {
    if (!entry_) return nullptr;
    const auto line = std::ranges::find_if(entry_->items, [&](const Entry::Item& item) {
      return item.quantity > 0 && item.row_key == row_key && item.pool == pool;
    });
    return line == entry_->items.end() ? nullptr : &*line;
  }

  // What the request asks of a row so far.
  struct Named {
    Units units;
    std::optional<std::string> data;
  };

  BatchState& batch_;
  const Request& request_;
  const Entry* const entry_;
  Request chosen_;
  std::map<std::pair<std::string, RowKey>, Named> named_;
  std::optional<Error> off_sale_;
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
