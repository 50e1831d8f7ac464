#include "stock/order_checks.hpp"

#include <algorithm>
#include <map>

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

  Refusal check_window() const {
    const auto is_over = [&](const Item* item, auto&...) {
      return item->closes_at && *item->closes_at <= batch_.now;
    };
    const auto is_early = [&](const Item* item, auto&...) {
      return item->opens_at && batch_.now < *item->opens_at;
    };
    if (auto refusal = refuse(Code::closed, "the sale has ended", is_over)) return refusal;
    return refuse(Code::not_open, "the sale has not begun", is_early);
  }

  Refusal check_user_limit() const {
    const auto lacks_user = [&](const Item*, const Entry::Item& line, const Move&) {
      return !entry_.user && batch_.pool(line.pool).limits_users;
    };
    const auto is_past_limit = [&](const Item* item, const Entry::Item& line, const Move& move) {
      if (!item->per_user) return false;
      const std::int64_t uncounted = entry_.part(line.pool)->counted ? 0 : line.quantity;
      const std::int64_t has = batch_.pool(line.pool).units_of(*entry_.user, line.row_key, uncounted);
      return *item->per_user < has || *item->per_user - has < move.quantity;
    };
    constexpr auto no_user = "the pool has a limit for each user, and the reservation has no user";
    if (auto refusal = refuse(Code::invalid_request, no_user, lacks_user)) return refusal;
    return refuse(Code::limit_reached, "the order would take the user past the limit", is_past_limit);
  }

  Refusal check_available() const {
    std::vector<Shortage> shortages;
    for (const Move& move : moves_) {
      const Entry::Item& line = entry_.items[move.place];
      const auto& available = batch_.pool(line.pool).items.find(line.row_key)->available;
      if (available && *available < move.quantity)
        shortages.push_back(shortage_of(request_, line, move.quantity, *available));
    }
    return shortages.empty() ? Refusal() : sold_out(std::move(shortages));
  }

 private:
  BatchState& batch_;
  const Request& request_;
  const Entry& entry_;
  const std::span<const Move> moves_;
};

}  // namespace

// A line that has units keeps its row, even if another row has its key by now.
std::vector<Asked> match_lines(BatchState& batch, const Request& request, Entry& entry) {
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
    quantities[place] = (Units(quantities[place]) + line.quantity).whole;
  }
  std::vector<Asked> asked;
  asked.reserve(quantities.size());
  for (const auto& [place, quantity] : quantities) asked.push_back({place, quantity});
  return asked;
}

bool asks_the_same(const BatchState& batch, const Request& request, const Entry& entry,
                   std::span<const Asked> earlier) {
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

std::optional<Error> check_known(BatchState& batch, const Request& request, const Entry& entry,
                                 std::span<const Move> moves) {
  const auto is_unknown = [](const Item* item, auto&...) { return !item || !item->listed; };
  Refusal refusal = MoveChecker(batch, request, entry, moves).refuse(Code::unknown_key, "", is_unknown);
  if (refusal) refusal->detail = unknown_keys({refusal->keys.front()}).detail;
  if (refusal && request.spans_pools) refusal->detail += " in the pool " + refusal->pools.front();
  return refusal;
}

std::optional<Error> check_taking(BatchState& batch, const Request& request, const Entry& entry,
                                  std::span<const Move> moves) {
  const MoveChecker checker(batch, request, entry, moves);
  if (auto refusal = checker.check_window()) return refusal;
  if (auto refusal = checker.check_user_limit()) return refusal;
  return checker.check_available();
}

}  // namespace hotrow::stock
