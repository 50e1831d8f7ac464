// Hand-written SQL in its best form: prepared, with the hot row locked for as short a time as it can be, and
// at its best pool size.
#pragma once

#include <functional>
#include <string_view>

#include "bench/comparison.hpp"
#include "bench/load.hpp"
#include "bench/prepared.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {

// Both do for an order what hotrow does: a guarded UPDATE, a reservation row and an outbox row, in one
// durable transaction.
enum class Baseline {
  a,  // five statements, the way applications write it
  b,  // one round trip: a procedure on MariaDB, a CTE on PostgreSQL
};

// Repeats the request on each of so many connections. The latencies leave out any wait for a connection.
Measurement load_by_hand(const support::ScratchDatabase& database, int connections, Seconds time,
                         const ByHand& request);

// The type of an id that is compared byte for byte, as hotrow's are.
std::string_view id_type(const support::ScratchDatabase& database);
void create_outbox(const support::ScratchDatabase& database);
// Baseline A's transaction. `insert_reservation` has parameters for the id and the body.
void reserve_by_hand(PreparedConnection& connection, std::string_view insert_reservation,
                     std::int64_t product);

// On a fresh database. Each request takes a unit of one of `keys`, after `receive` has returned.
Measurement measure_baseline(
    Baseline baseline, sql::Engine engine, int connections, const Keys& keys, Seconds time,
    const std::function<void()>& receive = [] {});

// `measure` runs some hand-written SQL on so many connections, for so long. This tries it briefly at each
// pool size up to `most`, and gives a contender that runs it at the best.
Contender at_best_pool(std::string_view label, const std::function<Measurement(int, Seconds)>& measure,
                       Seconds time, int most = 64);
Contender at_best_pool(Baseline baseline, sql::Engine engine, const Keys& keys, Seconds time, int most = 64);

// The most that one connection can store: only each order's id and its batch, 500 to a transaction.
Measurement measure_floor(sql::Engine engine, Seconds time);

}  // namespace hotrow::bench
