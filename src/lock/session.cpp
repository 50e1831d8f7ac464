#include "lock/session.hpp"

#include <condition_variable>

#include <fmt/core.h>

#include "base/text.hpp"
#include "sql/parameters.hpp"
#include "sql/query_timeout.hpp"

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
                 std::chrono::seconds idle_limit)
    : context_(context),
      connection_(connection),
      lease_(lease),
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
  return send(sql::bind(connection_.dialect(), sql, parameters), [rows](sql::Row row) {
    if (!rows) return;
    auto& cells = rows->emplace_back().cells;
    for (std::size_t column = 0; column < row.size(); ++column) cells.emplace_back(row[column]);
  });
}

std::int64_t Session::send(std::string statement, sql::OnRow on_row) {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Exception(*failure_);
  try {
    connection_.run(std::move(statement), std::move(on_row));
    return connection_.affected_rows();
  } catch (const sql::Failure& failure) {
    failure_ = failure.error();
    throw Exception(*failure_);
  }
}

void Session::keep_alive(const std::stop_token& stop, Duration pause) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any stopped;
  const detail::AnyBody ping = [](Transaction& transaction) -> Result<void> {
    transaction.execute("SELECT 1");
    return {};
  };
  while (!stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); }) &&
         call_body(ping, *this)) {
  }
}

}  // namespace lock
}  // namespace hotrow
