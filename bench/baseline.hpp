// Hand-written SQL that does for each request what hotrow does: a guarded UPDATE, a reservation row and an
// outbox row, in one durable transaction. It uses hotrow's drivers, from a thread for each connection.
#pragma once

#include <functional>

#include "bench/load.hpp"
#include "sql/dialect.hpp"

namespace hotrow::bench {

enum class Baseline {
  a,  // five statements, the way applications write it
  b,  // one round trip: a procedure on MariaDB, a prepared CTE on PostgreSQL
};

// Each request takes a unit of one of `keys`, after `receive` has returned.
Measurement measure_baseline(
    Baseline baseline, sql::Engine engine, int connections, const Keys& keys, Seconds time,
    const std::function<void()>& receive = [] {});

struct BestPool {
  int connections = 0;
  Measurement measurement;  // its latencies leave out the wait for a connection
};

// `measure` runs some hand-written SQL on so many connections, for so long.
BestPool find_best_pool(const std::function<Measurement(int, Seconds)>& measure, Seconds time);
BestPool find_best_pool(Baseline baseline, sql::Engine engine, const Keys& keys, Seconds time);

}  // namespace hotrow::bench
