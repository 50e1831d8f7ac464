#include "stock/entry_loader.hpp"

#include <algorithm>

namespace hotrow::stock {
namespace {

// A confirm weighs one row in the queue whatever its reservation contains, so the bytes are limited here.
constexpr std::size_t most_locked_bytes = 256U << 10;

bool locks_entry(const Request& request) { return !request.brings_id() || request.locks_entry; }

bool is_open(const ReservationStore::Summary& part) { return part.state == "held" || part.state == "lapsed"; }

// A row that is released or refused may have no lines, which only its body tells.
bool is_surely_reserved(const ReservationStore::Summary& part) {
  return is_open(part) || part.state == "claimed" || part.state == "confirmed" || part.state == "expired";
}

}  // namespace

void EntryLoader::find_pools(sql::Connection& connection, std::span<const Request* const> requests) {
  std::set<std::string> ids;
  for (const Request* request : requests) {
    if (locks_entry(*request)) ids.insert(request->id);
  }
  sql::Pipeline pipeline;
  store_.select_summaries(pipeline, std::vector(ids.begin(), ids.end()), {}, summaries_);
  connection.run(std::move(pipeline));
  for (const Request* request : requests) plan(*request);
}

EntryLoader::Summaries EntryLoader::parts_meant_by(const Request& request) const {
  const auto found = summaries_.find(request.id);
  if (!locks_entry(request) || found == summaries_.end()) return {};
  Summaries parts = found->second;
  const auto own = std::ranges::find(parts, request.pool, &ReservationStore::Summary::pool);
  const bool means_joint = request.spans_pools || (own != parts.end() && own->is_joint);
  std::erase_if(parts, [&](const ReservationStore::Summary& part) {
    if (part.is_joint) return !means_joint;
    return request.spans_pools ? !pools_.members().contains(part.pool) : part.pool != request.pool;
  });
  return parts;
}

void EntryLoader::plan(const Request& request) {
  const Summaries parts = parts_meant_by(request);
  if (!parts.empty() && !to_lock_.contains(request.id) && locked_bytes_ >= most_locked_bytes)
    return void(postponed_[request.id]);
  if (!request.pool.empty()) needed_pools_.insert(request.pool);
  for (const OrderLine& line : request.lines) needed_pools_.insert(line.pool);
  for (const ReservationStore::Summary& part : parts) {
    needed_pools_.insert(part.pool);
    if (to_lock_[request.id].insert(part.pool).second) locked_bytes_ += part.bytes;
  }
  if (request.spans_pools && request.may_block_id() && std::ranges::none_of(parts, is_surely_reserved)) {
    for (const auto& [name, member] : pools_.members()) needed_pools_.insert(name);
  }
  if (request.kind == Request::Kind::finish && !parts.empty() && std::ranges::all_of(parts, is_open))
    finishing_.insert(request.id);

  // An entry with several parts may have gained one since its summary was read.
  if (request.spans_pools) {
    to_look_up_everywhere_.push_back(request.id);
  } else if (parts.empty() ? locks_entry(request) || ids_ == Ids::looked_up : parts.front().is_joint) {
    to_look_up_.push_back(request.id);
  }
}

std::vector<std::string> EntryLoader::expiring_in(const std::set<std::string>& pools) const {
  std::vector<std::string> ids;
  for (const std::string& id : finishing_) {
    if (std::ranges::any_of(to_lock_.at(id), [&](const std::string& pool) { return pools.contains(pool); }))
      ids.push_back(id);
  }
  return ids;
}

void EntryLoader::select(sql::Pipeline& pipeline) {
  std::map<std::string, std::vector<std::string>> ids_by_pool;
  for (const auto& [id, pools] : to_lock_) {
    for (const std::string& pool : pools) ids_by_pool[pool].push_back(id);
  }
  for (const auto& [pool, ids] : ids_by_pool) store_.lock(pipeline, ids, pool, locked_);
  store_.select(pipeline, to_look_up_, std::vector(needed_pools_.begin(), needed_pools_.end()), looked_up_);
  store_.select(pipeline, to_look_up_everywhere_, {}, looked_up_);
}

// The pool's lock keeps other instances off its entries, but a caller may be claiming one.
void EntryLoader::fill(BatchState& batch) {
  for (const auto& [id, pools] : to_lock_) {
    const std::vector<StoredPart>& parts = locked_[id];
    for (const std::string& pool : pools) {
      if (std::ranges::count(parts, pool, &StoredPart::pool) > 0) continue;
      const bool can_wait = pools_.members().contains(pool);
      postponed_.try_emplace(
          id, can_wait ? commit::Postponed::for_row(Pools::reservations_of(pool), id) : commit::Postponed());
    }
    if (looked_up_.contains(id) || postponed_.contains(id)) continue;
    if (std::ranges::any_of(parts, &StoredPart::is_joint)) {
      postponed_[id];
    } else {
      add_entries(batch, id, parts);
    }
  }
  for (const auto& [id, parts] : looked_up_) {
    if (!postponed_.contains(id)) add_entries(batch, id, parts);
  }
}

// An entry whose only pool the config lacks is nobody's concern.
void EntryLoader::add_entries(BatchState& batch, const std::string& id,
                              const std::vector<StoredPart>& parts) {
  const auto locked = to_lock_.find(id);
  const auto is_locked = [&](const Entry::Part& part) {
    return locked != to_lock_.end() && locked->second.contains(part.pool);
  };
  for (Entry& entry : read_entries(id, parts)) {
    if (entry.parts.size() == 1 && !pools_.members().contains(entry.parts.front().pool)) continue;
    const bool has_all = std::ranges::all_of(entry.parts, is_locked);
    batch.slots.emplace(id, BatchState::Slot{.entry = std::move(entry), .is_locked = has_all});
  }
}

const commit::Postponed* EntryLoader::postponed(const std::string& id) const {
  const auto found = postponed_.find(id);
  return found == postponed_.end() ? nullptr : &found->second;
}

}  // namespace hotrow::stock
