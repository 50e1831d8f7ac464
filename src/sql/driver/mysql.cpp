#include <algorithm>
#include <array>
#include <mutex>

#include <fmt/core.h>
#include <mysql.h>

#include "sql/driver/driver.hpp"

namespace hotrow::sql {
namespace {

Failure::Kind classify_mysql(unsigned number, std::string_view state) {
  // Changed since the snapshot, lock wait timeout, deadlock, statement timeout (two ways).
  constexpr std::array conflicts{1020U, 1205U, 1213U, 1969U, 3024U};
  // Failed in COMMIT, killed, shut down or timed out (four ways).
  constexpr std::array losses{1180U, 1053U, 1317U, 1927U, 4031U};
  // Under the general state HY000: no default, bad value, SIGNAL, CHECK.
  constexpr std::array rejections{1364U, 1366U, 1644U, 3819U};
  const bool from_client =
      number == 0 || (number >= 2000 && number < 3000) || (number >= 5000 && number < 6000);
  if (std::ranges::count(conflicts, number) > 0) return Failure::Kind::conflict;
  if (from_client || state.starts_with("08") || std::ranges::count(losses, number) > 0)
    return Failure::Kind::lost;
  if (std::ranges::count(rejections, number) > 0) return Failure::Kind::rejected;
  return state.starts_with("42") || state.starts_with("HY") ? Failure::Kind::invalid
                                                            : Failure::Kind::rejected;
}

class MysqlConnection final : public Connection {
 public:
  explicit MysqlConnection(const Address& address) : dialect_(address.dialect()) {
    const auto socket = address.parameters.find("socket");
    const bool local = socket != address.parameters.end();
    const unsigned protocol = local ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    const unsigned off = 0;
    mysql_options(mysql_.get(), MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql_.get(), MYSQL_OPT_CONNECT_TIMEOUT, &connect_timeout_s);
    mysql_options(mysql_.get(), MYSQL_OPT_LOCAL_INFILE, &off);
    mysql_options(mysql_.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (address.tls) require_tls(*address.tls);
    if (!mysql_real_connect(mysql_.get(), local ? nullptr : address.host.c_str(), address.user.c_str(),
                            address.password.c_str(), address.database.c_str(), address.port,
                            local ? socket->second.c_str() : nullptr,
                            CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS)) {
      throw Failure(Failure::Kind::lost, mysql_error(mysql_.get()));
    }
    socket_.emplace(mysql_get_socket(mysql_.get()));
    is_mariadb_ = mariadb_connection(mysql_.get());
  }

  const Dialect& dialect() const override { return dialect_; }
  bool can_write_without_waiting() const override { return is_mariadb_; }
  bool has_returning() const override { return is_mariadb_; }
  void interrupt() override { socket_->cut(); }

 private:
  using Answer = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

  // Only when it is to verify does libmariadb refuse a server without TLS, and then it checks the name too.
  void require_tls(const Tls& tls) {
    const my_bool on = 1;
    mysql_options(mysql_.get(), MYSQL_OPT_SSL_ENFORCE, &on);
    mysql_options(mysql_.get(), MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &on);
    mysql_options(mysql_.get(), MYSQL_OPT_TLS_VERSION, "TLSv1.2,TLSv1.3");
    mysql_options(mysql_.get(), MYSQL_OPT_SSL_CA, tls.authorities.c_str());
    if (!tls.certificate.empty()) mysql_options(mysql_.get(), MYSQL_OPT_SSL_CERT, tls.certificate.c_str());
    if (!tls.key.empty()) mysql_options(mysql_.get(), MYSQL_OPT_SSL_KEY, tls.key.c_str());
  }

  std::vector<Statement> begin_statements(Patience patience) override {
    if (std::exchange(patience_, patience) == patience) return {{.text = "BEGIN"}};
    // MySQL has no limit for idle transactions alone, so there it ends idle connections too.
    std::string limits = fmt::format(
        "SET innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}, {1} = {2}, net_write_timeout = {2}",
        patience.lock_wait.count(), is_mariadb_ ? "idle_transaction_timeout" : "wait_timeout",
        patience.idle.count());
    if (is_mariadb_ && patience.statement.count() > 0) {
      limits += fmt::format(", max_statement_time = {}", patience.statement.count());
    }
    return {{.text = std::move(limits)}, {.text = "BEGIN"}};
  }

  // A trip that would not fit in max_allowed_packet goes in several queries.
  void send(std::span<const Statement> statements) override {
    constexpr std::size_t query_bytes = 2U << 20;
    if (!std::exchange(is_set_up_, true)) set_up();
    while (!statements.empty()) {
      std::size_t count = 0;
      for (std::size_t bytes = 0; count < statements.size() && bytes < query_bytes; ++count) {
        bytes += statements[count].text.size();
      }
      query(statements.first(count));
      statements = statements.subspan(count);
    }
  }

  // Not in the constructor, where nothing could interrupt it. A session that lacks it must never be used.
  void set_up() try {
    Trip trip;
    // Strict, so that a number out of range is refused and not clamped. Dialect::text() relies on
    // backslashes.
    trip.add(
            "SET NAMES utf8mb4, autocommit = 1, sql_mode = CONCAT_WS(',', 'STRICT_ALL_TABLES', "
            "NULLIF(TRIM(BOTH ',' FROM REPLACE(CONCAT(',', @@sql_mode, ','), "
            "',NO_BACKSLASH_ESCAPES,', ',')), ''))")
        .add("SET completion_type = 0, sql_select_limit = 18446744073709551615")
        .add("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    // A session that waits for a table's lock does not notice that we have gone. A transaction sets its own
    // limit.
    if (const auto left = time_left()) {
      const auto limit = std::clamp<Duration>(*left, std::chrono::seconds(1), std::chrono::days(1));
      trip.add(
          fmt::format("SET lock_wait_timeout = {}", std::chrono::ceil<std::chrono::seconds>(limit).count()));
    }
    query(trip.statements);
  } catch (const Failure& failure) {
    throw Failure(Failure::Kind::lost, failure.what());
  }

  bool is_closed_by_server() const override { return socket_->is_readable(); }

  // Every answer is fetched before any is read, so that a reader that throws leaves the connection in step.
  void query(std::span<const Statement> statements) {
    const std::string text = join_statements(statements);
    std::vector<Answer> answers;
    // Both calls can fail with -1, which from the second also means "no more answers". So that is asked
    // apart.
    if (mysql_real_query(mysql_.get(), text.data(), text.size()) != 0) fail();
    answers.push_back(fetch_answer());
    while (mysql_more_results(mysql_.get())) {
      if (mysql_next_result(mysql_.get()) != 0) fail();
      answers.push_back(fetch_answer());
    }
    for (std::size_t i = 0; i < std::min(answers.size(), statements.size()); ++i) {
      if (answers[i] && statements[i].on_row) read_rows(answers[i].get(), statements[i].on_row);
    }
  }

  // Null for a statement that gives no rows.
  Answer fetch_answer() {
    const bool has_rows = mysql_field_count(mysql_.get()) > 0;
    Answer answer(has_rows ? mysql_store_result(mysql_.get()) : nullptr, mysql_free_result);
    if (has_rows && !answer) fail();
    note_affected_rows(static_cast<std::int64_t>(mysql_affected_rows(mysql_.get())));
    return answer;
  }

  static void read_rows(MYSQL_RES* answer, const OnRow& on_row) {
    std::vector<Row::Cell> cells(mysql_num_fields(answer));
    while (MYSQL_ROW row = mysql_fetch_row(answer)) {
      const unsigned long* lengths = mysql_fetch_lengths(answer);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] = row[i] ? Row::Cell(std::string_view(row[i], lengths[i])) : std::nullopt;
      }
      on_row(Row(cells));
    }
  }

  [[noreturn]] void fail() {
    patience_.reset();  // its SET may not have run
    constexpr std::array read_only{1015U, 1036U, 1290U, 1792U, 1836U, 1874U};
    const unsigned number = mysql_errno(mysql_.get());
    const char* message = mysql_error(mysql_.get());
    if (std::ranges::count(read_only, number) > 0) throw Failure::read_only(message);
    throw Failure(classify_mysql(number, mysql_sqlstate(mysql_.get())), message);
  }

  const Dialect dialect_;
  std::unique_ptr<MYSQL, decltype(&mysql_close)> mysql_{mysql_init(nullptr), mysql_close};
  std::optional<Socket> socket_;
  bool is_mariadb_ = false;
  bool is_set_up_ = false;
  std::optional<Patience> patience_;  // what the session is set to
};

}  // namespace

std::unique_ptr<Connection> open_mysql(const Address& address) {
  static std::once_flag initialised;
  std::call_once(initialised, [] { mysql_library_init(0, nullptr, nullptr); });
  return std::make_unique<MysqlConnection>(address);
}

}  // namespace hotrow::sql
