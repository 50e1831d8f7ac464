#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/matched_rows.hpp"
#include "event/event.hpp"
#include "stock/entry.hpp"
#include "stock/estimate.hpp"
#include "stock/shape.hpp"

namespace hotrow::stock {

// A row of the user's table.
struct Item {
  enum class Status { unchanged, available, sold_out, held, other };

  std::optional<Units> available;            // none when unlimited
  std::vector<std::optional<Units>> counts;  // the pool's columns, with every change so far
  bool listed = true;                        // it meets `where`
  bool locked_elsewhere = false;             // then it can be read, but not changed
  std::optional<Time> opens_at;
  std::optional<Time> closes_at;
  std::optional<std::int64_t> per_user;
  std::string included;
  RowKey group;                            // of `per_user_across`; empty if it counts alone
  Status status = Status::other;           // in a pool of single units, with every change so far
  std::vector<std::string> record_values;  // a literal for each ":row.COLUMN" of `record`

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
    bool has_fraction = false;  // a stocktake has changed it by part of a unit, which `amounts` leave out
  } unwritten;

  // By BatchState::move_count: when the database last gave the row, and when the batch last changed it.
  std::int64_t read_at = 0;
  std::int64_t changed_at = 0;
  std::int64_t taken = 0;  // the units that the batch has taken
  bool has_returns = false;
};

// What happens to some units of one line of an entry.
struct Move {
  // Such a move only tells `write` of the line, whose deadline has changed.
  bool is_none() const { return each.held == 0 && each.sold == 0 && each.stocked == 0; }
  bool takes() const { return each.held + each.sold > 0; }
  bool gives_back() const { return each.held + each.sold < 0; }

  std::size_t place = 0;  // of the line
  Movement each;
  std::int64_t quantity = 0;     // not negative
  std::int64_t sold_before = 0;  // of that line
  std::int32_t billionths = 0;   // that a stocktake adds besides
};

// What a batch has loaded of one pool, and what it has decided there since.
struct PoolState {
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
    bool is_stale = false;  // that table may have changed otherwise since `recorded` was read
  };
  using UserAndRow = std::pair<std::string, RowKey>;

  // A row's units in open holds, and how many of those callers have claimed.
  struct Holds {
    std::int64_t units = 0;
    std::int64_t claimed = 0;
  };

  // Units that a reservation had, and that a column no longer counted when they left it.
  struct Shortfall {
    std::string id;
    RowKey row_key;
    std::string column;
    std::int64_t units = 0;
  };

  // A line's `record` row goes from one quantity to another. 0 is no row.
  struct RecordChange {
    Entry* entry = nullptr;
    std::size_t place = 0;
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::vector<std::string> row_values;  // as Item::record_values; empty if the row is gone
  };

  // What has happened to a line, and to a row.
  struct LineChange {
    const Entry* entry = nullptr;
    std::size_t place = 0;
    std::int64_t held = 0;
    std::int64_t sold = 0;
  };
  struct RowChange {
    std::int64_t held = 0;
    std::int64_t sold = 0;
    Units stocked;
  };
  // What `write` has yet to be told.
  struct Changes {
    std::vector<LineChange> lines;
    std::map<RowKey, RowChange> rows;
  };

  // What lines with a filter ask the database for.
  struct Search {
    auto operator<=>(const Search&) const = default;

    std::vector<std::optional<RowKey>> values;
    std::optional<std::string> data;  // if `available` reads it
  };
  // The rows that a search has found with units, in the order in which to take them.
  struct Candidates {
    std::vector<std::pair<RowKey, Item*>> rows;
    bool is_complete = false;  // no other row matches
  };

  bool has_user_limit() const { return limits_users || has_available_to_user; }
  // What `available`, and `available_to_user`, are asked about for a line.
  Probe probe(const RowKey& row_key, const std::optional<std::string>& data) const;
  Probe user_probe(const RowKey& row_key, const std::optional<std::string>& data,
                   const std::string& user) const;
  // Whether available() can be trusted. A row whose `available` reads `:data` gives units for only one data
  // in a batch, since only the database knows what that does to the others.
  bool can_estimate(const RowKey& row_key, const std::optional<std::string>& data);
  // The same for `available_to_user`, under which a user takes from other rows only in the next batch.
  bool can_estimate_for_user(const Probe& asked) const;
  // Of a row that was found, by the pool's own reckoning. None is unlimited.
  std::optional<Units> available(const RowKey& row_key, const std::optional<std::string>& data);

  // What would be available of a row after `each` had happened to `quantity` units.
  std::optional<Units> available_after(const Item& item, Movement each, std::int64_t quantity) const;
  // Refuses a move if its row may only be hidden, or if a count would leave 64 bits, which SQLite would turn
  // into a float.
  std::optional<Error> check_move(const Entry& entry, const Move& move);
  // Changes the row, the user's counts and the record. A row that has since been deleted is skipped. `entry`
  // must stay where it is until the records have been written. `move_count` is BatchState::move_count.
  void apply(Entry& entry, const Move& move, std::int64_t move_count);
  // The user's counts alone.
  void count_for_user(const Entry& entry, const Move& move);
  // Adds the entry's lines to its user's counts, which have not had them so far.
  void start_counting(Entry& entry);

  // What counts against `per_user`, if the user also has `uncounted` units that no allowance has yet.
  std::int64_t units_of(const std::string& user, const RowKey& row_key, std::int64_t uncounted);
  // Both take a row or a group. A row goes by its key, so a row that replaces a deleted one has its limit.
  // The total is null unless `compares_users`.
  Allowance& allowance_of(const std::string& user, const RowKey& row_key);
  Total* total_of(const std::string& user, const RowKey& row_key);

  // The pool's settings.
  std::string name;
  std::string_view room;  // whose ticket it needs, or empty
  const KeyShape* shape = nullptr;
  std::vector<CountColumn> columns;
  bool has_single_units = false;
  bool has_held_status = false;
  bool has_available = false;
  bool available_reads_data = false;
  bool has_available_to_user = false;
  bool available_to_user_reads_data = false;
  bool has_writes = false;
  bool limits_users = false;
  bool has_record = false;
  bool keeps_record = false;                  // and the user's count, on release
  bool compares_users = false;                // it limits users, and a column of the `record` table has them
  bool counts_records = false;                // and that table has the key too, so its rows count
  bool records_quantity = false;              // or else each row of that table counts as one unit
  std::vector<std::string> expiry_workflows;  // the sources with an `on_expiry` action for it

  bool may_hide_rows = false;  // row-level security, so a row that was not found may exist
  std::int64_t last_event_id = 0;
  MatchedRows<Item> items;
  std::map<UserAndRow, Allowance> allowances;
  std::unordered_map<std::string, std::string> user_keys;  // what all of a user's spellings share
  std::map<UserAndRow, Total> totals;                      // by that
  std::map<RowKey, Holds> holds;                           // of the rows that adjustments name
  Estimates estimates;
  Estimates user_estimates;
  std::map<Search, Candidates> candidates;

  bool has_moved = false;  // whether the batch has moved any units
  Units returned;          // by reservations, to any row
  Changes changes;
  std::vector<RecordChange> record_changes;  // not yet written, with at most one for each line
  std::vector<event::NewEvent> events;
  std::vector<Shortfall> shortfalls;
};

}  // namespace hotrow::stock
