#pragma once

#include <mutex>
#include <optional>
#include <thread>

#include "base/context.hpp"
#include "hotrow/lock.hpp"
#include "hotrow/transaction.hpp"
#include "sql/connection.hpp"

namespace hotrow::lock {

// A Transaction on a connection that is in one. The server ends a transaction that stands idle, which frees
// the rows of a frozen holder, so while a live one's body is busy elsewhere this keeps the connection in use.
class Session final : public Transaction {
 public:
  // `has_begun` says whether the transaction has sent its first trip, and with that its BEGIN.
  Session(Context context, sql::Connection& connection, const Lease& lease, std::chrono::seconds idle_limit,
          bool has_begun);

  // Runs the body, and gives its refusal, what it threw, or a failure of the database that it caught.
  Result<void> perform(const detail::AnyBody& body);

  std::int64_t token() const override { return lease_.token(); }
  std::stop_token lost() const override { return lease_.lost(); }

 private:
  std::int64_t run(std::string_view sql, std::span<const Parameter> parameters,
                   std::vector<Row>* rows) override;
  // Sends a trip that does nothing, and notes its failure. It needs mutex_.
  void ping();
  void keep_alive(const std::stop_token& stop, Duration pause);

  const Context context_;
  sql::Connection& connection_;
  const Lease& lease_;
  std::mutex mutex_;  // for the connection and the next two members
  bool has_begun_;
  std::optional<Error> failure_;  // the transaction is over, so a later statement would commit by itself
  std::jthread keeping_alive_;
};

}  // namespace hotrow::lock
