// Waiting for a row that another transaction has locked, on MySQL and PostgreSQL. SQLite has one writer, who
// never meets such a row. All of it blocks, and throws Failure.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "sql/connection.hpp"

namespace hotrow::sql {

// Runs a SELECT that locks a row, in a transaction that began with the default Timeouts, and lets it wait for
// `limit`. Returns whether it found the row.
bool wait_for_row(Connection& connection, std::string select, std::chrono::seconds limit);

// The number by which the server knows this connection.
std::int64_t session_id(Connection& connection);

// Names the transaction for which the session with that id is waiting, as in "the transaction of connection
// 12". Empty if it is not waiting.
std::string describe_lock_holder(Connection& connection, std::int64_t session);

}  // namespace hotrow::sql
