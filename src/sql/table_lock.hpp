// Learns whether a whole table is locked, without queuing behind the lock. It blocks.
#pragma once

#include <functional>

#include "sql/connection.hpp"
#include "sql/table.hpp"

namespace hotrow::sql {

// Runs `read`, unless another session's lock on the table would keep a batch from locking any row. Then it
// throws a `conflict` Failure that says so in words. MySQL, unlike MariaDB, waits a second for the lock.
void read_unless_locked(Connection& connection, const Table& table, const std::function<void()>& read = {});

}  // namespace hotrow::sql
