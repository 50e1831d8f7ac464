#include "sql/connection.hpp"

#include "base/metrics.hpp"
#include "base/text.hpp"
#include "sql/isolation.hpp"

namespace hotrow::sql {
namespace {

Error to_error(Failure::Kind kind, std::string_view message) {
  std::string text(message.substr(0, message.find_last_not_of(" \n") + 1));
  switch (kind) {
    case Failure::Kind::in_doubt:
      return Error(Code::outcome_unknown, "the database did not answer COMMIT: " + text);
    case Failure::Kind::rejected: return Error(Code::rejected, std::move(text));
    default: return Error(Code::unavailable, std::move(text));
  }
}

}  // namespace

Failure::Failure(Kind kind, std::string_view message) : Exception(to_error(kind, message)), kind_(kind) {}

Failure Failure::read_only(std::string_view message) {
  Failure failure(Kind::lost, message);
  failure.is_read_only_ = true;
  return failure;
}

std::int64_t Row::integer(std::size_t column) const {
  const auto number = parse_integer<std::int64_t>(cells_[column].value_or("0"));
  if (!number) throw Failure(Failure::Kind::rejected, "'" + text(column) + "' is not an integer of 64 bits");
  return *number;
}

bool Row::truth(std::size_t column) const { return cells_[column] == "1" || cells_[column] == "t"; }

void Connection::run(Pipeline pipeline) {
  try {
    send_in_transaction(std::move(pipeline));
  } catch (const Failure& failure) {
    abandon(failure);
    throw;
  }
}

void Connection::run(std::string statement, OnRow on_row) {
  run(std::move(Pipeline().add(std::move(statement), std::move(on_row))));
}

void Connection::write(Pipeline writes) {
  writing_since_ = std::chrono::steady_clock::now();
  run(without_waiting(dialect(), std::move(writes)));
  writing_since_.reset();
}

void Connection::read_without_waiting(Pipeline reads) {
  writing_since_ = std::chrono::steady_clock::now();
  run(without_waiting(dialect(), std::move(reads), LockKind::table));
  writing_since_.reset();
}

void Connection::commit(Pipeline last) {
  try {
    run(std::move(last.add("COMMIT")));
    in_transaction_ = false;
  } catch (const Failure& failure) {
    if (failure.kind() == Failure::Kind::lost && !failure.is_read_only())
      throw Failure(Failure::Kind::in_doubt, failure.what());
    throw;
  }
}

void Connection::rollback() {
  beginning_.reset();
  if (!std::exchange(in_transaction_, false) || lost_) return;
  ++traffic.sql_trips;
  ++traffic.sql_statements;
  try {
    send(Pipeline().add("ROLLBACK").statements);
  } catch (const Failure&) {
    lost_ = true;  // closing the connection rolls back too
  }
}

std::optional<Duration> Connection::time_left() const {
  if (!deadline_ || in_transaction_) return std::nullopt;
  return std::chrono::ceil<Duration>(*deadline_ - std::chrono::steady_clock::now());
}

void Connection::send_in_transaction(Pipeline pipeline) {
  auto& statements = pipeline.statements;
  if (statements.empty()) return;
  if (lost_) throw Failure(Failure::Kind::lost, "the connection to the database is lost");
  ++traffic.sql_trips;
  traffic.sql_statements += std::ssize(statements) + (beginning_ ? 1 : 0);
  if (const auto timeouts = std::exchange(beginning_, std::nullopt)) {
    const auto opening = begin_statements(*timeouts);
    statements.insert(statements.begin(), opening.begin(), opening.end());
    in_transaction_ = true;
  }
  try {
    send(statements);
  } catch (const Failure&) {
    throw;
  } catch (...) {
    lost_ = true;  // a reader threw, and left answers unread
    throw;
  }
}

void Connection::abandon(const Failure& failure) {
  lost_ = lost_ || failure.kind() == Failure::Kind::lost;
  rollback();
}

}  // namespace hotrow::sql
