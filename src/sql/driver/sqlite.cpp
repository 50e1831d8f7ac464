#include <atomic>
#include <thread>
#include <utility>
#include <variant>

#include <sqlite3.h>

#include "sql/driver/driver.hpp"
#include "sql/parameters.hpp"

namespace hotrow::sql {
namespace {

// Binds one parameter, and returns SQLite's status.
struct SqliteBinder {
  int operator()(std::monostate) const { return sqlite3_bind_null(prepared, index); }
  int operator()(bool truth) const { return sqlite3_bind_int(prepared, index, truth ? 1 : 0); }
  int operator()(std::int64_t number) const { return sqlite3_bind_int64(prepared, index, number); }
  // SQLite reads a literal that is too large for its integers as a real too.
  int operator()(std::uint64_t number) const {
    if (std::in_range<std::int64_t>(number)) return (*this)(static_cast<std::int64_t>(number));
    return (*this)(static_cast<double>(number));
  }
  int operator()(double number) const { return sqlite3_bind_double(prepared, index, number); }
  // A null pointer would bind NULL.
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(prepared, index, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }

  sqlite3_stmt* prepared;
  int index;
};

class SqliteConnection final : public Connection {
 public:
  explicit SqliteConnection(const Address& address) : dialect_(address.dialect()) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(address.database.c_str(), &opened,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    db_.reset(opened);
    if (status != SQLITE_OK) fail(status);
    // Otherwise a quoted name that is no column passes as a string.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_busy_handler(
        opened,
        [](void* self, int tries) { return static_cast<SqliteConnection*>(self)->keep_waiting(tries); },
        this);
    execute({.text = "PRAGMA foreign_keys = ON"});
  }

  const Dialect& dialect() const override { return dialect_; }

  void interrupt() override {
    interrupted_ = true;
    sqlite3_interrupt(db_.get());
  }

  void run_bound(std::string_view statement, std::span<const Parameter> parameters,
                 const OnRow& on_row) override {
    if (interrupted_) throw Failure(Failure::Kind::lost, "the deadline passed");
    const std::string text(statement);
    const char* rest = text.c_str();
    const Prepared prepared = prepare_first(rest);
    if (!prepared) refuse_statement("is empty");
    if (has_statement(rest)) refuse_statement("must be only one");
    require_parameter_count(static_cast<std::size_t>(sqlite3_bind_parameter_count(prepared.get())),
                            parameters.size());
    for (int index = 1; const Parameter& parameter : parameters) {
      const int status = std::visit(SqliteBinder{prepared.get(), index++}, parameter.value);
      if (status != SQLITE_OK) fail(status);
    }
    step_through(prepared.get(), on_row);
  }

 private:
  using Prepared = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  std::vector<Statement> begin_statements(Timeouts timeouts) override {
    lock_wait_ = timeouts.lock_wait;
    return {{.text = "BEGIN IMMEDIATE"}};
  }

  void send(std::span<const Statement> statements) override {
    for (const Statement& statement : statements) execute(statement);
  }

  bool is_closed_by_server() const override { return interrupted_; }

  void execute(const Statement& statement) {
    // No server would end the transaction of an interrupted connection, which has the one write lock.
    if (interrupted_ && statement.text != "ROLLBACK")
      throw Failure(Failure::Kind::lost, "the deadline passed");
    // Some errors, and a trigger's RAISE(ROLLBACK), have rolled back already.
    if (statement.text == "ROLLBACK" && sqlite3_get_autocommit(db_.get())) return;
    for (const char* rest = statement.text.c_str(); *rest != '\0';) {
      if (const Prepared prepared = prepare_first(rest)) step_through(prepared.get(), statement.on_row);
    }
  }

  // Moves `text` on past the statement. Null if only a comment or white space was left.
  Prepared prepare_first(const char*& text) {
    sqlite3_stmt* prepared = nullptr;
    const int status = sqlite3_prepare_v2(db_.get(), text, -1, &prepared, &text);
    if (status != SQLITE_OK) fail(status);
    return {prepared, sqlite3_finalize};
  }

  bool has_statement(const char* text) try { return prepare_first(text) != nullptr; } catch (const Failure&) {
    return true;  // comments and white space never fail
  }

  void step_through(sqlite3_stmt* prepared, const OnRow& on_row) {
    int status = SQLITE_OK;
    std::vector<Row::Cell> cells(static_cast<std::size_t>(sqlite3_column_count(prepared)));
    const std::int64_t changes_before = sqlite3_total_changes64(db_.get());
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
      for (int i = 0; Row::Cell & cell : cells) cell = read_cell(prepared, i++);
      if (on_row) on_row(Row(cells));
    }
    if (status != SQLITE_DONE) fail(status);
    // After any other kind of statement, SQLite still gives the count of an earlier one.
    note_affected_rows(sqlite3_total_changes64(db_.get()) == changes_before ? 0
                                                                            : sqlite3_changes64(db_.get()));
  }

  static Row::Cell read_cell(sqlite3_stmt* prepared, int column) {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, column));
    if (!text) return std::nullopt;
    return std::string_view(text, static_cast<std::size_t>(sqlite3_column_bytes(prepared, column)));
  }

  // SQLite's own handler backs off to 100 ms, and so never gets between a busy writer's transactions.
  int keep_waiting(int tries) {
    const auto now = std::chrono::steady_clock::now();
    if (tries == 0) waiting_since_ = now;
    if (interrupted_ || now - waiting_since_ > lock_wait_) return 0;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
    return 1;
  }

  [[noreturn]] void fail(int status) const {
    const char* message = sqlite3_errmsg(db_.get());
    // SQLite has no codes for what one bad value does to a function.
    const std::string_view words = message;
    if (status == SQLITE_ERROR && (words == "malformed JSON" || words == "integer overflow"))
      throw Failure(Failure::Kind::rejected, message);
    switch (status) {
      case SQLITE_BUSY:
      case SQLITE_LOCKED: throw Failure(Failure::Kind::conflict, message);
      case SQLITE_CONSTRAINT:
      case SQLITE_MISMATCH:
      case SQLITE_TOOBIG: throw Failure(Failure::Kind::rejected, message);
      case SQLITE_ERROR:
      case SQLITE_READONLY: throw Failure(Failure::Kind::invalid, message);
      default: throw Failure(Failure::Kind::lost, message);
    }
  }

  const Dialect dialect_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> db_{nullptr, sqlite3_close};
  std::atomic<bool> interrupted_ = false;
  std::chrono::seconds lock_wait_{5};
  std::chrono::steady_clock::time_point waiting_since_;
};

}  // namespace

std::unique_ptr<Connection> open_sqlite(const Address& address) {
  return std::make_unique<SqliteConnection>(address);
}

}  // namespace hotrow::sql
