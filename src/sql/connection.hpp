#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hotrow/result.hpp"
#include "hotrow/time.hpp"
#include "sql/dialect.hpp"

namespace hotrow {
struct Parameter;
}

namespace hotrow::sql {

// Thrown by a Connection, whose transaction is then over.
class Failure : public Exception {
 public:
  enum class Kind {
    lost,      // the connection or the server is gone or read-only, and nothing was committed: `unavailable`
    in_doubt,  // the same, but COMMIT had been sent: `outcome_unknown`
    conflict,  // a deadlock or a lock wait that ran out, so try again: `unavailable`
    rejected,  // a constraint, a trigger or an overflow: `rejected`
    invalid,   // the statement cannot work, as with a missing table or right: `unavailable`
  };

  Failure(Kind kind, std::string_view message);
  // Lost, since the primary is elsewhere. The server has said so, which leaves a COMMIT in no doubt.
  static Failure read_only(std::string_view message);

  Kind kind() const { return kind_; }
  bool is_read_only() const { return is_read_only_; }

 private:
  Kind kind_;
  bool is_read_only_ = false;
};

// One row of an answer, as text. It is valid only while it is being read.
class Row {
 public:
  using Cell = std::optional<std::string_view>;

  explicit Row(std::span<const Cell> cells) : cells_(cells) {}

  Cell operator[](std::size_t column) const { return cells_[column]; }
  std::size_t size() const { return cells_.size(); }
  // NULL gives an empty string, 0 and false.
  std::string text(std::size_t column) const { return std::string(cells_[column].value_or("")); }
  // Throws a `rejected` Failure if the text is not a 64-bit integer.
  std::int64_t integer(std::size_t column) const;
  bool truth(std::size_t column) const;
  // The row without its first columns.
  Row from(std::size_t column) const { return Row(cells_.subspan(column)); }

 private:
  std::span<const Cell> cells_;
};

using OnRow = std::function<void(Row)>;

// One statement of a Pipeline, and the function that gets its rows.
struct Statement {
  std::string text;
  OnRow on_row;
  // For a statement that locks a row: a write that changes that row. A cluster's locks are local to a node,
  // and only writes conflict across nodes, so there it runs first.
  std::string lock_in_cluster;
};

// How long a transaction may wait for a lock, and stand idle or unread before the server ends it. The second
// is what stops a frozen instance from holding its rows for ever.
struct Timeouts {
  bool operator==(const Timeouts&) const = default;

  std::chrono::seconds lock_wait{1};
  std::chrono::seconds idle{5};
  std::chrono::seconds statement{0};  // how long one may run, on PostgreSQL and MariaDB; 0 leaves it as it is
};

// Statements that go to the database in one round trip. The first that fails ends it.
struct Pipeline {
  // Appends a statement. `on_row` is called when the pipeline runs, so what it refers to must live until
  // then.
  Pipeline& add(std::string text, OnRow on_row = {}) {
    statements.push_back({std::move(text), std::move(on_row)});
    return *this;
  }

  std::vector<Statement> statements;
};

// One session with a database. It blocks, and belongs to one thread at a time.
// Transactions are READ COMMITTED, so each statement sees what was committed before it.
class Connection {
 public:
  virtual ~Connection() = default;

  // The transaction starts with the next trip, so this costs no round trip.
  void begin(Timeouts timeouts = {}) {
    beginning_ = timeouts;
    writing_since_.reset();
  }
  // Each takes one round trip, and throws Failure, after which any transaction is over.
  void run(Pipeline pipeline);
  void run(std::string statement, OnRow on_row = {});
  // Runs writes that the transaction must see before it ends, without_waiting().
  void write(Pipeline writes);
  // Runs reads that give up at once on a locked table. A failure counts as one of write(), since it concerns
  // only the requests that need the table.
  void read_without_waiting(Pipeline reads);
  // When the write() that has failed began, if that is what ended the last transaction.
  std::optional<std::chrono::steady_clock::time_point> writing_since() const { return writing_since_; }
  // Runs `last` and COMMIT in one round trip.
  void commit(Pipeline last = {});
  // Does nothing outside a transaction, and never throws.
  void rollback();

  // When the connection will be cut. A server that would not notice is told to give up by then too.
  void set_deadline(std::chrono::steady_clock::time_point deadline) { deadline_ = deadline; }

  // The rows that the last statement inserted, matched or deleted, if it was one that does that.
  std::int64_t affected_rows() const { return affected_rows_; }

  // Writes SQL for this connection's database. It lives as long as the connection.
  virtual const Dialect& dialect() const = 0;
  // Whether without_waiting() has its effect.
  virtual bool can_write_without_waiting() const { return true; }
  // Whether an INSERT may end with RETURNING.
  virtual bool has_returning() const { return true; }
  // Whether it is worth using again.
  bool is_usable() const { return !lost_ && !is_closed_by_server(); }
  // Runs one statement of the user's, with a bound parameter for each `?`, in a transaction that has sent its
  // first trip. A statement that does not fit its parameters throws `invalid_request`, and changes nothing.
  // Unlike run(), it leaves the rollback after a Failure to the caller.
  virtual void run_bound(std::string_view statement, std::span<const Parameter> parameters,
                         const OnRow& on_row) = 0;
  // From any thread: makes what is running fail as lost.
  virtual void interrupt() = 0;

 protected:
  // The statements that begin a transaction with these timeouts.
  virtual std::vector<Statement> begin_statements(Timeouts timeouts) = 0;
  // Stops at the first statement that fails, and throws Failure.
  virtual void send(std::span<const Statement> statements) = 0;
  // Whether the server has closed the idle connection. It must not block.
  virtual bool is_closed_by_server() const = 0;
  // Until the deadline, if there is one. None in a transaction, which has its Timeouts instead.
  std::optional<Duration> time_left() const;
  // A driver calls it after each statement, for affected_rows().
  void note_affected_rows(std::int64_t count) { affected_rows_ = count; }

 private:
  void send_in_transaction(Pipeline pipeline);
  void abandon(const Failure& failure);

  std::optional<Timeouts> beginning_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  std::optional<std::chrono::steady_clock::time_point> writing_since_;
  std::int64_t affected_rows_ = 0;
  bool in_transaction_ = false;
  bool lost_ = false;
};

}  // namespace hotrow::sql
