#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "commit/scheduler/protocol.hpp"
#include "tests/simulation/timeline.hpp"

namespace hotrow::simulation {

inline constexpr Duration arrivals_last{6000};
inline constexpr Duration usual_deadline{10'000};

// An order for one unit of each of its rows.
struct Order {
  enum class Kind {
    good,
    breaks_constraint,
    meets_lock,  // its write needs a foreign key's row, which another transaction keeps to the end
  };

  commit::Arrival arrival;
  Deadline arrived;
  Kind kind = Kind::good;
  std::vector<std::size_t> rows;  // in key order
};

// What one seed puts the scheduler through. A field named `one_in` is a chance, and 0 is never.
struct Scenario {
  explicit Scenario(Random& random)
      : is_mysql(random.one_in(3)),
        rows(random.between(2, 8)),
        stock(random.between(100, 10'000)),
        max_lines(random.between(1, 4)),
        max_burst(random.one_in(2) ? 1 : random.between(2, 200)),
        short_writers(random.one_in(2) ? 0 : random.between(1, 24)),
        writers_share(random.one_in(2)),
        has_other_instance(random.one_in(2)),
        long_locked_rows(random.one_in(3) ? random.between(1, static_cast<int>(rows) - 1) : 0),
        orders_that_break_constraint(random.one_in(3) ? few_or_many(random) : 0),
        orders_that_meet_lock(random.one_in(4) ? (is_mysql ? random.between(1, 2) : few_or_many(random)) : 0),
        loss_one_in(random.one_in(5) ? random.between(3, 300) : 0),
        short_deadline_one_in(random.one_in(3) ? random.between(2, 100) : 0),
        large_one_in(random.one_in(4) ? random.between(200, 2000) : 0),
        background_one_in(random.one_in(4) ? random.between(2, 10) : 0) {}

  static int few_or_many(Random& random) { return random.between(1, random.one_in(2) ? 2 : 30); }

  std::string describe() const {
    return fmt::format(
        "mysql={} rows={} lines={} burst={} writers={} shared={} other_instance={} long_locked={} "
        "constraint={} meet_lock={} loss=1/{} short_deadline=1/{} large=1/{} background=1/{}",
        is_mysql, rows, max_lines, max_burst, short_writers, writers_share, has_other_instance,
        long_locked_rows, orders_that_break_constraint, orders_that_meet_lock, loss_one_in,
        short_deadline_one_in, large_one_in, background_one_in);
  }

  int bad_orders() const { return orders_that_break_constraint + orders_that_meet_lock; }

  // A long transaction keeps each row from this one on, from some moment to the end.
  std::size_t first_long_locked_row() const { return rows - long_locked_rows; }

  bool is_mysql;  // a write that meets a lock waits a second for it
  std::size_t rows;
  int stock;
  int max_lines;
  int max_burst;       // of orders that arrive together
  int short_writers;   // each keeps one row after another for up to 50 ms
  bool writers_share;  // their locks, as those of a foreign key's check
  bool has_other_instance;
  std::size_t long_locked_rows;
  int orders_that_break_constraint;
  int orders_that_meet_lock;
  int loss_one_in;  // of transactions
  int short_deadline_one_in;
  int large_one_in;
  int background_one_in;
};

}  // namespace hotrow::simulation
