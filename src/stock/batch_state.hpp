#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "room/ticket.hpp"
#include "stock/pool_state.hpp"
#include "stock/request.hpp"

namespace hotrow::stock {

// The rows of a request that cannot be decided, since someone else has locked some of them. Each list is by
// pool. If both are empty, the request only needs the fresh reads of the next batch.
struct LockedRows {
  std::map<std::string, std::vector<RowKey>> needed;
  std::map<std::string, std::vector<RowKey>> locked;
};

// All that a batch has loaded, and what it has decided since. The rules read and change nothing else.
struct BatchState {
  struct Slot {
    Entry entry;
    bool is_locked = true;  // or else it has only been read, and must not change
    bool changed = false;
    std::int64_t changed_at = 0;  // by `move_count`
  };

  // A pool that the batch has locked.
  PoolState& pool(std::string_view name);

  // The entry that the request's id means, or null. It is `id_reused` if that could be one of several.
  Result<Slot*> find(const Request& request);
  // Whether the pool has a part of any entry with this id.
  bool is_taken(const std::string& id, std::string_view pool) const;

  // None if the batch has locked every row of these moves that exists.
  std::optional<LockedRows> locked_rows(const Entry& entry, std::span<const Move> moves);
  // Gives the first refusal of PoolState::check_move().
  std::optional<Error> check_moves(const Entry& entry, std::span<const Move> moves);
  // Makes moves that have been checked.
  void apply(Slot& slot, std::span<const Move> moves);
  // The moves that tell each `write` of a new deadline, for the lines that `others` leave out.
  std::vector<Move> deadline_moves(const Entry& entry, std::span<const Move> others = {});
  // Adds an event of the request that is being decided.
  void add_event(std::string_view pool_name, event::NewEvent event);
  // Has the entry saved, as last changed now. Call it after adding the change's events.
  void touch(Slot& slot);

  Time now;
  const Trace* trace = nullptr;          // of the request that is being decided
  const room::Signer* signer = nullptr;  // null unless one of the pools has a room
  std::int64_t move_count = 0;           // how often units have moved
  std::map<std::string, PoolState, std::less<>> pools;
  std::unordered_multimap<std::string, Slot> slots;  // by id
};

// Among the entries that have one id, the one that a request for `pool` means. With no pool, it means the
// only reservation, and entries that only block the id give way to it. `entries` may be in any order.
Result<const Entry*> choose_entry(std::span<const Entry* const> entries, std::string_view pool);

// The move of all units of each line.
std::vector<Move> whole_lines(const Entry& entry, Movement each);

}  // namespace hotrow::stock
