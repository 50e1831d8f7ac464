#include "stock/order_checks.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/json.hpp"
#include "base/units.hpp"
#include "stock/answers.hpp"

namespace hotrow::stock {
namespace {

using Refusal = std::optional<Error>;
using PoolAndKey = std::pair<std::string, RowKey>;
using Places = std::map<PoolAndKey, std::size_t>;

// Every key under which requests have known the line.
void add_spellings(Places& places, const Entry::Item& item, std::size_t place) {
  places[{item.pool, key_within(item.row_key)}] = place;
  for (const RowKey& alias : item.aliases) places[{item.pool, alias}] = place;
}

// Checks moves with the rows that they concern, and refuses with the keys of all that fail.
class MoveChecker {
 public:
  MoveChecker(BatchState& batch, const Request& request, const Entry& entry, std::span<const Move> moves)
      : batch_(batch), request_(request), entry_(entry), moves_(moves) {}

  // `is_refused` gets the row or null, the line, and the move.
  template <class Predicate>
  Refusal refuse(Code code, const char* detail, Predicate is_refused) const {
    Refusal refusal;
    for (const Move& move : moves_) {
      const Entry::Item& line = entry_.items[move.place];
      if (!is_refused(batch_.pool(line.pool).items.find(line.row_key), line, move)) continue;
      if (!refusal) refusal.emplace(code, detail);
      add_key(*refusal, request_, line.pool, line.key);
    }
    return refusal;
  }

  Refusal check_windows() const {
    for (const Code code : {Code::closed, Code::not_open}) {
      Refusal reason;
      Refusal refusal = refuse(code, "", [&](const Item* item, const Entry::Item&, const Move& move) {
        Refusal found = move.takes() ? check_window(*item, batch_.now) : std::nullopt;
        if (!found || found->code != code) return false;
        reason = std::move(found);
        return true;
      });
      if (!refusal) continue;
      refusal->detail = reason->detail;
      return refusal;
    }
    return std::nullopt;
  }

  // An expression that gets NULL for its data is likely to say that the row is unlimited.
  Refusal check_has_inputs() const {
    const auto lacks_user = [&](const Item*, const Entry::Item& line, const Move& move) {
      return move.takes() && !entry_.user && batch_.pool(line.pool).has_user_limit();
    };
    const auto lacks_data = [&](const Item*, const Entry::Item& line, const Move& move) {
      return move.takes() && !entry_.data_of(line) && batch_.pool(line.pool).available_reads_data;
    };
    constexpr auto no_user = "the pool has a limit for each user, and the reservation has no user";
    if (auto refusal = refuse(Code::invalid_request, no_user, lacks_user)) return refusal;
    return refuse(Code::invalid_request, "data is required, since the pool's available reads it", lacks_data);
  }

  // Whether the batch has loaded all that the moves need, which it cannot foresee for rows that it chooses.
  // `write` is never told of a return and a take of one row at once, since a statement could not order them.
  bool is_loaded() const {
    return std::ranges::all_of(moves_, [&](const Move& move) {
      const Entry::Item& line = entry_.items[move.place];
      PoolState& pool = batch_.pool(line.pool);
      const auto& data = entry_.data_of(line);
      return !move.takes() || (pool.can_estimate(line.row_key, data) &&
                               (!pool.has_writes || !pool.items.find(line.row_key)->has_returns) &&
                               (!pool.limits_users ||
                                pool.allowances.contains({*entry_.user, key_within(line.counted_as())})) &&
                               (!pool.has_available_to_user || pool.can_estimate_for_user(pool.user_probe(
                                                                   line.row_key, data, *entry_.user))));
    });
  }

  Refusal check_user_limit() {
    if (!entry_.user) return std::nullopt;
    return refuse(Code::limit_reached, "the order would take the user past the limit",
                  [&](const Item* item, const Entry::Item& line, const Move& move) {
                    return move.takes() &&
                           (is_past_per_user(*item, line) || is_past_available_to_user(line, move));
                  });
  }

  Refusal check_available() {
    std::vector<Shortage> shortages;
    for (const Move& move : moves_) {
      if (!move.takes()) continue;
      const Entry::Item& line = entry_.items[move.place];
      PoolState& pool = batch_.pool(line.pool);
      const auto available = pool.available(line.row_key, entry_.data_of(line));
      if (!available || *available >= move.quantity) continue;
      shortages.push_back(shortage_of(request_, line, move.quantity, *available));
      is_unsure_ = is_unsure_ || (pool.has_available && pool.has_moved);
    }
    return shortages.empty() ? Refusal() : sold_out(std::move(shortages));
  }

  // Whether a refusal rests on an estimate that the batch may have changed.
  bool is_unsure() const { return is_unsure_; }

 private:
  // What a row or a group has of the entry so far, and what the moves add to that.
  struct Share {
    Units units;
    Units added;
  };

  bool is_past_per_user(const Item& item, const Entry::Item& line) {
    if (!item.per_user) return false;
    if (shares_.empty()) {
      for (const Entry::Item& each : entry_.items) {
        Share& share = shares_[{each.pool, each.counted_as()}];
        share.units = share.units + each.quantity;
      }
      for (const Move& move : moves_) {
        const Entry::Item& each = entry_.items[move.place];
        const bool stays_counted = move.each.sold < 0 && batch_.pool(each.pool).keeps_record;
        Share& share = shares_[{each.pool, each.counted_as()}];
        if (!stays_counted) share.added = share.added + (move.each.held + move.each.sold) * move.quantity;
      }
    }
    const auto [units, added] = shares_.at({line.pool, line.counted_as()});
    const std::int64_t uncounted = entry_.part(line.pool)->counted ? 0 : units.whole;
    return added > 0 && added + batch_.pool(line.pool).units_of(*entry_.user, line.counted_as(), uncounted) >
                            *item.per_user;
  }

  bool is_past_available_to_user(const Entry::Item& line, const Move& move) {
    PoolState& pool = batch_.pool(line.pool);
    if (!pool.has_available_to_user) return false;
    const auto& left =
        pool.user_estimates.at(pool.user_probe(line.row_key, entry_.data_of(line), *entry_.user)).value;
    if (!left || *left >= move.quantity) return false;
    is_unsure_ = is_unsure_ || pool.has_moved;
    return true;
  }

  BatchState& batch_;
  const Request& request_;
  const Entry& entry_;
  const std::span<const Move> moves_;
  std::map<PoolAndKey, Share> shares_;
  bool is_unsure_ = false;
};

}  // namespace

// A line that has units keeps its row, even if another row has its key by now.
Result<std::vector<LineQuantity>> match_lines(BatchState& batch, const Request& request, Entry& entry) {
  Places by_row;
  Places by_spelling;
  for (std::size_t place = 0; place < entry.items.size(); ++place) {
    const Entry::Item& item = entry.items[place];
    by_row[{item.pool, item.row_key}] = place;
    if (item.quantity > 0) add_spellings(by_spelling, item, place);
  }
  std::map<std::size_t, std::int64_t> quantities;
  for (const OrderLine& line : request.lines) {
    const RowKey& row_key = batch.pool(line.pool).items.own_key(line.canonical);
    auto known = by_spelling.find({line.pool, line.canonical});
    if (known == by_spelling.end()) known = by_spelling.find({line.pool, key_within(row_key)});
    const std::size_t place =
        known != by_spelling.end()
            ? known->second
            : by_row.try_emplace({line.pool, row_key}, entry.items.size()).first->second;
    if (place == entry.items.size())
      entry.items.push_back({.pool = line.pool, .key = line.key, .row_key = row_key});
    Entry::Item& item = entry.items[place];
    if (line.canonical != item.row_key && std::ranges::count(item.aliases, line.canonical) == 0)
      item.aliases.push_back(line.canonical);
    entry.add_part(line.pool);
    if (item.quantity == 0 && !quantities.contains(place)) {
      const Item* row = batch.pool(line.pool).items.find(row_key);
      item.data = line.data;
      item.group = row ? row->group : "";
    } else if ((line.data || item.quantity == 0) &&
               !json::same(line.data ? line.data : entry.data, entry.data_of(item))) {
      return Error(Code::invalid_request,
                   "the row " + key_within(row_key) + " cannot have two lines with different data");
    }
    quantities[place] = (Units(quantities[place]) + line.quantity).whole;
  }
  std::vector<LineQuantity> asked;
  asked.reserve(quantities.size());
  for (const auto& [place, quantity] : quantities) asked.push_back({place, quantity});
  return asked;
}

bool asks_the_same(const BatchState& batch, const Request& request, const Entry& entry,
                   std::span<const LineQuantity> earlier, const std::string& digest) {
  if (!digest.empty() || !request.digest.empty()) {
    std::set<std::string_view> pools_before;
    std::set<std::string_view> pools_now;
    for (const LineQuantity& line : earlier) pools_before.insert(entry.items[line.place].pool);
    for (const OrderLine& line : request.lines) pools_now.insert(line.pool);
    return digest == request.digest && pools_before == pools_now;
  }
  Places places;
  std::map<std::size_t, std::int64_t> before;
  for (const auto& [place, quantity] : earlier) {
    add_spellings(places, entry.items[place], place);
    before[place] = quantity;
  }
  std::map<std::size_t, std::int64_t> now;
  for (const OrderLine& line : request.lines) {
    auto known = places.find({line.pool, line.canonical});
    if (known == places.end())
      known = places.find({line.pool, key_within(batch.pools.at(line.pool).items.own_key(line.canonical))});
    if (known == places.end()) return false;
    now[known->second] = (Units(now[known->second]) + line.quantity).whole;
  }
  return now == before;
}

std::optional<Error> check_window(const Item& item, Time now) {
  if (item.closes_at && *item.closes_at <= now) return Error(Code::closed, "the sale has ended");
  if (item.opens_at && now < *item.opens_at) return Error(Code::not_open, "the sale has not begun");
  return std::nullopt;
}

std::optional<Error> check_known(BatchState& batch, const Request& request, const Entry& entry,
                                 std::span<const Move> moves) {
  const auto is_unknown = [](const Item* item, const Entry::Item&, const Move& move) {
    return (move.takes() || move.each.stocked != 0) && (!item || !item->listed);
  };
  Refusal refusal = MoveChecker(batch, request, entry, moves).refuse(Code::unknown_key, "", is_unknown);
  if (refusal) refusal->detail = unknown_keys({refusal->keys.front()}).detail;
  if (refusal && request.spans_pools) refusal->detail += " in the pool " + refusal->pools.front();
  return refusal;
}

std::optional<Decision> check_taking(BatchState& batch, const Request& request, const Entry& entry,
                                     std::span<const Move> moves) {
  MoveChecker checker(batch, request, entry, moves);
  if (auto refusal = checker.check_windows()) return *refusal;
  if (auto refusal = checker.check_has_inputs()) return *refusal;
  if (!checker.is_loaded()) return LockedRows();
  Refusal refusal = checker.check_user_limit();
  if (!refusal) refusal = checker.check_available();
  if (!refusal) return std::nullopt;
  return checker.is_unsure() ? Decision(LockedRows()) : *refusal;
}

}  // namespace hotrow::stock
