// A Batch decides its requests.
#include "stock/batch.hpp"

#include <algorithm>

#include "stock/rules.hpp"

namespace hotrow::stock {

Batch::Batch(sql::Connection& connection, const Pools& pools, Ids ids)
    : connection_(connection),
      pools_(pools),
      ids_(ids),
      store_(connection.dialect()),
      entries_(connection.dialect(), pools, ids) {}

BatchState::Slot* Batch::slot_of(const Request& request) {
  if (state_.slots.empty()) return nullptr;
  const auto found = state_.find(request);
  return found ? *found : nullptr;
}

bool Batch::has_reservation(const Request& request) {
  const BatchState::Slot* slot = slot_of(request);
  return slot ? slot->entry.is_reservation() : entries_.postponed(request.id) != nullptr;
}

commit::Verdict<Reservation> Batch::decide(const Request& request) {
  if (auto verdict = prepare<Reservation>(request)) return *std::move(verdict);
  const BatchState::Slot* slot = request.kind == Request::Kind::finish ? slot_of(request) : nullptr;
  if (slot && slot->entry.is_overdue(state_.now)) return expire(request, slot->entry, 0);
  return to_verdict(stock::decide(state_, request));
}

commit::Verdict<Adjusted> Batch::adjust(const Request& request) {
  if (auto verdict = prepare<Adjusted>(request)) return *std::move(verdict);
  return to_verdict(decide_adjustment(state_, request));
}

// Each workflow's action is applied only if the later ones are, and the expiry itself.
commit::Verdict<Reservation> Batch::expire(const Request& request, const Entry& hold,
                                           std::size_t first_action) {
  if (first_action == expiry_actions_.size()) return to_verdict(stock::decide(state_, request));
  return expiry_actions_[first_action]->apply(hold, [&] { return expire(request, hold, first_action + 1); });
}

// Returns nothing if the rules can decide the request now.
template <class Answer>
std::optional<commit::Verdict<Answer>> Batch::prepare(const Request& request) {
  if (const commit::Postponed* postponed = entries_.postponed(request.id)) return *postponed;
  const BatchState::Slot* slot = slot_of(request);
  if (auto error = unusable_.empty() ? std::nullopt : find_unusable_pool(request, slot)) return *error;
  // Telling a repeated order that its hold has expired changes the hold.
  if (slot && !slot->is_locked && (!request.brings_id() || slot->entry.is_overdue(state_.now))) {
    request.locks_entry = true;
    return commit::Postponed();
  }
  // What an amendment needs of its user was not loaded if the entry is new.
  if (slot && request.kind == Request::Kind::amend && !stored_listings_.contains(&slot->entry))
    return commit::Postponed();
  if (!refresh_if_stale(request, slot)) return commit::Postponed();
  decided_.push_back(&request);
  state_.trace = request.trace.get();
  return std::nullopt;
}

std::optional<Error> Batch::find_unusable_pool(const Request& request, const BatchState::Slot* slot) const {
  const bool needs_all = request.spans_pools && request.may_block_id() && (!slot || slot->entry.is_blocker());
  for (const auto& [name, error] : unusable_) {
    if (name == request.pool || std::ranges::count(request.lines, name, &OrderLine::pool) > 0 ||
        (slot && slot->entry.part(name)) || (needs_all && pools_.members().contains(name))) {
      return error;
    }
  }
  return std::nullopt;
}

// Returns false if the request would need a round trip, and the batch has had its time for those.
bool Batch::refresh_if_stale(const Request& request, const BatchState::Slot* slot) {
  if (state_.move_count == 0) return true;
  // A constraint must see a reservation's first change, which a second one would otherwise cancel out.
  bool is_stale = slot && !request.brings_id() && slot->changed_at > written_at_;
  // `write` runs once for a batch.
  const auto has_writes = [&](const Entry::Part& part) { return state_.pool(part.pool).has_writes; };
  if (is_stale && std::ranges::any_of(slot->entry.parts, has_writes)) return false;
  Needs needs;
  const auto depends = [](const auto& pool) { return pool.second.binding().reads_own_writes(); };
  if (std::ranges::any_of(batches_, depends)) {
    if (!slot || request.kind == Request::Kind::amend) add_needs(needs, request);
    if (slot && slot->entry.is_open() && !request.brings_id()) add_record_needs(needs, slot->entry);
  }
  for (auto& [name, some] : needs) some = batches_.find(name)->second.with_all_candidates(some);
  for (const auto& [name, some] : needs)
    is_stale = is_stale || batches_.find(name)->second.is_stale(some, state_.move_count);
  if (!is_stale) return true;
  if (Clock::now() >= stepwise_until_) return false;
  sql::Pipeline pipeline;
  write_rows(pipeline);
  for (const auto& [name, some] : needs)
    batches_.find(name)->second.refresh(pipeline, some, state_.move_count);
  connection_.write(std::move(pipeline));
  return true;
}

// The records of a hold copy its rows as they are when it is confirmed.
void Batch::add_record_needs(Needs& needs, const Entry& entry) {
  for (const Entry::Item& line : entry.items) {
    const auto pool = batches_.find(line.pool);
    if (line.quantity == 0 || pool == batches_.end()) continue;
    const auto& record = pool->second.binding().record();
    if (record && !record->row_columns().empty()) needs[line.pool].push_back({.key = &line.row_key});
  }
}

template <class Answer>
commit::Verdict<Answer> Batch::to_verdict(std::variant<LockedRows, Result<Answer>> decision) const {
  auto* rows = std::get_if<LockedRows>(&decision);
  if (!rows) return std::get<Result<Answer>>(std::move(decision));
  const auto in_lock_order = [&](std::map<std::string, std::vector<RowKey>>& by_pool) {
    commit::RowSet all;
    for (auto& [name, keys] : by_pool) {
      const Binding& binding = batches_.at(name).binding();
      binding.table().shape().sort(keys);
      for (RowKey& key : keys) all.push_back({binding.source, std::move(key)});
    }
    return all;
  };
  return commit::Postponed{in_lock_order(rows->needed), in_lock_order(rows->locked)};
}

}  // namespace hotrow::stock
