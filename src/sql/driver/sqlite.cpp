#include <atomic>
#include <thread>

#include <sqlite3.h>

#include "sql/driver/driver.hpp"

namespace hotrow::sql {
namespace {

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

 private:
  std::vector<Statement> begin_statements(Timeouts patience) override {
    lock_wait_ = patience.lock_wait;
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
    for (const char* rest = statement.text.c_str(); *rest != '\0';) execute_first(rest, statement.on_row);
  }

  // Moves `text` on past the statement.
  void execute_first(const char*& text, const OnRow& on_row) {
    sqlite3_stmt* prepared = nullptr;
    int status = sqlite3_prepare_v2(db_.get(), text, -1, &prepared, &text);
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(prepared, sqlite3_finalize);
    if (status != SQLITE_OK) fail(status);
    if (!prepared) return;  // only a comment or white space was left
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
