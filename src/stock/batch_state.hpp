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
  std::vector<std::optional<Units>> counts;  // the batch's columns, with every change so far
  bool listed = true;                        // it meets `where`
  bool locked_elsewhere = false;             // then it can be read, but not changed
  std::optional<Time> opens_at;
  std::optional<Time> closes_at;
  std::optional<std::int64_t> per_user;
  std::string included;

  // What has been decided, and not yet written.
  struct Unwritten {
    using Amounts = std::vector<std::int64_t>;  // to add to each column

    // What to add in turn, so that the row passes through its extremes, which its constraints must allow too.
    std::vector<Amounts> steps() const;

    std::int64_t changes = 0;
    Amounts amounts;
    // By column and direction: `amounts` as they were when that column turned back from furthest away.
    std::map<std::pair<std::size_t, bool>, Amounts> extremes;
    Status status = Status::unchanged;
  } unwritten;

  // By BatchState::changes: when the database last gave the row, and when the batch last changed it.
  std::int64_t read_at = 0;
  std::int64_t changed_at = 0;
};

// The rows of a request that cannot be decided, since someone else has locked some of them.
struct LockedRows {
  std::vector<RowKey> needed;
  std::vector<RowKey> locked;
};

// All that a batch has loaded, and what it has decided since. The rules read and change nothing else.
struct BatchState {
  struct Slot {
    Entry entry;
    bool is_new = false;
    bool changed = false;
    bool has_new_body = false;
    std::int64_t changed_at = 0;  // by `changes`
  };

  // A user's units of a row, by the user's exact spelling.
  struct Allowance {
    std::int64_t units = 0;
    bool changed = false;
  };

  // The same over every spelling that the `record` table takes for that user.
  struct Total {
    std::int64_t units = 0;
    std::int64_t held = 0;      // of those
    std::int64_t recorded = 0;  // in the `record` table, whoever wrote the rows
    bool changed = false;
    bool is_stale = false;  // a row may have left that table since `recorded` was read
  };
  using UserAndRow = std::pair<std::string, RowKey>;

  // Units that a reservation had, and that a column no longer counted when they left it.
  struct Shortfall {
    std::string id;
    RowKey row_key;
    std::string column;
    std::int64_t units = 0;
  };

  struct Unrecorded {
    const Entry* entry = nullptr;
    Time confirmed_at;
  };

  std::optional<LockedRows> locked_rows(const Entry& entry);

  // What would be available of a row after `each` had happened to `quantity` units.
  std::optional<Units> available_after(const Item& item, Movement each, std::int64_t quantity) const;
  // `each` is what happens to one unit. A row that has since been deleted is skipped. It moves nothing if a
  // row may only be hidden, or if a count would leave 64 bits, which SQLite would turn into a float.
  [[nodiscard]] std::optional<Error> move_units(const Entry& entry, Movement each);

  void count_for_user(const Entry& entry, Movement each);
  // What counts against `per_user`.
  std::int64_t units_of(const std::string& user, const RowKey& row_key);
  // Both go by the key, so a row that replaces a deleted one has its limit. The total is null unless
  // `compares_users`.
  Allowance& allowance_of(const std::string& user, const RowKey& row_key);
  Total* total_of(const std::string& user, const RowKey& row_key);

  // The pool's settings.
  std::vector<CountColumn> columns;
  bool limits_users = false;
  bool has_record = false;
  bool keeps_record = false;      // and the user's count, on release
  bool compares_users = false;    // it limits users, and a column of the `record` table has them
  bool counts_records = false;    // and that table has the key too, so its rows count
  bool records_quantity = false;  // or else each row of that table counts as one unit

  Time now;
  bool may_hide_rows = false;  // row-level security, so a row that was not found may exist
  std::int64_t changes = 0;    // how often units have moved
  MatchedRows<Item> items;
  std::unordered_map<std::string, Slot> slots;  // by id
  std::map<UserAndRow, Allowance> allowances;
  std::unordered_map<std::string, std::string> user_keys;  // what all of a user's spellings share
  std::map<UserAndRow, Total> totals;                      // by that

  // Entries whose `record` rows are to be deleted, and then those whose rows are to be inserted.
  std::vector<Unrecorded> unrecorded;
  std::vector<Slot*> recorded;
  std::vector<event::NewEvent> events;
  std::vector<Shortfall> shortfalls;
};

}  // namespace hotrow::stock
