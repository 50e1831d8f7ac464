#include "counter/like_rules.hpp"

#include <algorithm>
#include <utility>

namespace hotrow::counter {
namespace {

// Only a like with a huge amount can take two of a row's values further apart than one change may be.
bool is_in_reach(const LikedRow& row, Sum value) {
  if (row.values.empty()) return true;
  const Sum half_of_range = Sum{1} << 62;
  const auto is_near = [&](Sum other) {
    return other - row.stored < half_of_range && row.stored - other < half_of_range;
  };
  return is_near(value) && is_near(row.values.front());
}

// The count that an unlike takes back may not have reached the column yet. Then it is taken from there.
void take_past_floor(LikeState& state, const RowKey& key, Sum amount) {
  if (const auto waiting = state.deferred.find(key); waiting != state.deferred.end()) {
    const auto taken = static_cast<std::int64_t>(std::clamp<Sum>(waiting->second.amount, 0, -amount));
    amount += taken;
    waiting->second.amount -= taken;
    if (waiting->second.amount == 0) state.deferred.erase(waiting);
  }
  if (amount != 0) state.drops.push_back({key, amount, floor_reached});
}

LikeVerdict count_like(LikeState& state, const RowKey& key, LikedRow& row, std::int64_t amount) {
  const std::int64_t before = row.values.empty() ? row.stored : row.values.back();
  Sum value = after_adding(before, amount, state.floor);
  const Sum past_floor = amount < 0 ? amount - (value - before) : 0;
  if (row.is_missing && state.floor) value = std::max<Sum>(value, *state.floor);
  if (!fits_64_bits(value) || !fits_64_bits(value - before)) return LikeVerdict::overflow;
  if (!is_in_reach(row, value)) return LikeVerdict::next_batch;
  if (past_floor != 0) take_past_floor(state, key, past_floor);
  row.values.push_back(static_cast<std::int64_t>(value));
  return LikeVerdict::counted;
}

LikeVerdict decide_new_like(LikeState& state, const Increment& like) {
  LikedRow* row = state.rows.find(like.key);
  if (!row) return LikeVerdict::no_row;
  if (row->locked_elsewhere) return LikeVerdict::row_is_locked;
  const RowKey& key = state.rows.own_key(like.key);
  LikeState::Marked& marked = state.marks[{like.user, key}];
  if (marked.now == (like.amount >= 0)) return LikeVerdict::repeat;
  if (marked.is_blocked && !marked.now) return LikeVerdict::blocked;
  const LikeVerdict verdict = count_like(state, key, *row, like.amount);
  if (verdict == LikeVerdict::counted) marked.now = !marked.now;
  return verdict;
}

}  // namespace

// A repeat uses its id too, so that it does not count if it is sent again after the mark has changed.
LikeVerdict decide_like(LikeState& state, const Increment& like) {
  if (state.used_ids.contains(like.id)) return LikeVerdict::repeat;
  const LikeVerdict verdict = decide_new_like(state, like);
  if (!like.id.empty() && (verdict == LikeVerdict::counted || verdict == LikeVerdict::repeat)) {
    state.used_ids.insert(like.id);
    state.new_ids.push_back(like.id);
  }
  return verdict;
}

std::vector<std::int64_t> changes_through(std::int64_t start, std::span<const std::int64_t> values) {
  std::vector<std::int64_t> changes;
  if (values.empty()) return changes;
  const auto [lowest, highest] = std::ranges::minmax(values);
  std::int64_t value = start;
  const auto go_to = [&](std::int64_t next) {
    if (next != value) changes.push_back(next - value);
    value = next;
  };
  if (highest > std::max(start, values.back())) go_to(highest);
  if (lowest < std::min(start, values.back())) go_to(lowest);
  go_to(values.back());
  return changes;
}

}  // namespace hotrow::counter
