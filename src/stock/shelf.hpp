#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/matched_rows.hpp"
#include "event/event.hpp"
#include "stock/entry.hpp"
#include "stock/shape.hpp"

namespace hotrow::stock {

// A row of the user's table.
struct Item {
  enum class Status { unchanged, available, sold_out };

  std::optional<Units> available;            // none when unlimited
  std::vector<std::optional<Units>> counts;  // the shelf's columns, as they were loaded
  bool listed = true;                        // it meets `where`
  bool locked_elsewhere = false;             // then it can be read, but not changed
  std::optional<Time> opens_at;
  std::optional<Time> closes_at;
  std::optional<std::int64_t> per_user;
  std::string included;

  Movement moved;
  Status status = Status::unchanged;
};

// A row that a request needs and someone else has locked.
struct Obstacle {
  RowKey key;
};

// All that a batch has loaded, and what it has decided since. The rules read and change nothing else.
struct Shelf {
  struct Slot {
    Entry entry;
    bool is_new = false;
    bool changed = false;
  };

  struct Allowance {
    std::int64_t units = 0;
    bool changed = false;
  };
  using UserAndRow = std::pair<std::string, RowKey>;

  std::optional<Obstacle> locked_item(const Entry& entry);

  // `each` is what happens to one unit. A row that has since been deleted is skipped.
  // It moves nothing if a count would leave 64 bits, which SQLite would turn into a float without a word.
  [[nodiscard]] std::optional<Error> move_units(const Entry& entry, Movement each);
  void count_for_user(const Entry& entry, std::int64_t each);

  // The pool's settings.
  std::vector<CountColumn> columns;
  bool limits_users = false;
  bool has_record = false;
  bool keeps_record = false;  // and the user's count, on release

  Time now;
  MatchedRows<Item> items;
  std::unordered_map<std::string, Slot> slots;  // by id
  std::map<UserAndRow, Allowance> allowances;

  // Entries whose `record` rows are to be deleted, and then those whose rows are to be inserted.
  std::vector<const Entry*> unrecorded;
  std::vector<const Entry*> recorded;
  std::vector<event::Draft> events;
};

}  // namespace hotrow::stock
