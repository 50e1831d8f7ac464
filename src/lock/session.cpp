#include "lock/session.hpp"

#include <condition_variable>

#include <fmt/core.h>

#include "base/metrics.hpp"
#include "base/text.hpp"
#include "sql/database.hpp"
#include "sql/parameters.hpp"

namespace hotrow {

const std::string& Row::text(std::size_t column) const {
  if (column < cells.size() && cells[column]) return *cells[column];
  throw Exception(Code::invalid_request, fmt::format("column {} of the row is NULL or missing", column));
}

std::int64_t Row::integer(std::size_t column) const {
  if (const auto number = parse_integer<std::int64_t>(text(column))) return *number;
  throw Exception(Code::invalid_request,
                  fmt::format("column {} of the row is not an integer of 64 bits", column));
}

namespace lock {
namespace {

Result<void> call_body(const detail::AnyBody& body, Transaction& transaction) {
  try {
    return body(transaction);
  } catch (const Exception& exception) {
    return exception.error();
  } catch (const std::exception& exception) {
    return Error(Code::rejected, fmt::format("the body threw: {}", exception.what()));
  } catch (...) {
    return Error(Code::rejected, "the body threw");
  }
}

}  // namespace

Session::Session(Context context, sql::Connection& connection, const Lease& lease,
                 std::chrono::seconds idle_limit, bool has_begun)
    : context_(context),
      connection_(connection),
      lease_(lease),
      has_begun_(has_begun),
      keeping_alive_(
          [this, idle_limit](const std::stop_token& stop) { keep_alive(stop, Duration(idle_limit) / 3); }) {}

Result<void> Session::perform(const detail::AnyBody& body) {
  const Result<void> result = call_body(body, *this);
  keeping_alive_.request_stop();
  const sql::QueryTimeout last_ping(context_.loop, connection_, context_.timeout);
  keeping_alive_.join();
  return result && failure_ ? *failure_ : result;
}

std::int64_t Session::run(std::string_view sql, std::span<const Parameter> parameters,
                          std::vector<Row>* rows) {
  sql::require_valid(sql, parameters);
  const sql::OnRow keep_row = [rows](sql::Row row) {
    if (!rows) return;
    auto& cells = rows->emplace_back().cells;
    for (std::size_t column = 0; column < row.size(); ++column) cells.emplace_back(row[column]);
  };
  const std::lock_guard lock(mutex_);
  if (!has_begun_) ping();
  if (failure_) throw Exception(*failure_);
  try {
    ++traffic.sql_trips;
    ++traffic.sql_statements;
    connection_.run_bound(sql, parameters, keep_row);
    return connection_.affected_rows();
  } catch (const sql::Failure& failure) {
    failure_ = failure.error();
    // A server that has become read-only still answers, but the pool must not keep its connection.
    if (failure.kind() == sql::Failure::Kind::lost) connection_.interrupt();
    connection_.rollback();
    throw Exception(*failure_);
  }
}

void Session::ping() try {
  if (failure_) return;
  // On PostgreSQL a SELECT takes a snapshot, after which the body could not choose its isolation level.
  const bool is_postgres = connection_.dialect().engine() == sql::Engine::postgres;
  connection_.run(is_postgres ? "SHOW server_version" : "SELECT 1");
  has_begun_ = true;
} catch (const sql::Failure& failure) {
  failure_ = failure.error();
}

void Session::keep_alive(const std::stop_token& stop, Duration pause) {
  std::unique_lock lock(mutex_);
  std::condition_variable_any stopped;
  while (!failure_ && !stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) ping();
}

}  // namespace lock
}  // namespace hotrow
