// Trips that keep out of the way of other transactions.
#pragma once

#include "sql/connection.hpp"

namespace hotrow::sql {

// Runs reads, outside any transaction of the caller's, so that they all see the database at one moment.
void run_in_snapshot(Connection& connection, Pipeline reads);

enum class LockKind {
  row,    // as a write meets through a foreign key or a trigger
  table,  // as LOCK TABLE and ALTER TABLE take
};

// Makes statements fail as a conflict, rather than wait for such a lock. They must run in a transaction.
// MySQL, unlike MariaDB, cannot do so and waits as usual.
Pipeline without_waiting(const Dialect& dialect, Pipeline pipeline, LockKind kind = LockKind::row);

// After statements of the user's: begins a new transaction if they have ended ours, as COMMIT or MySQL's DDL
// does.
void stay_in_transaction(Connection& connection);

// Forgets what they have left in the session. False where a new connection is the cheaper way to do so.
bool reset_session(Connection& connection);

}  // namespace hotrow::sql
