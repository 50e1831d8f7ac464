#include <algorithm>
#include <array>
#include <mutex>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/core.h>

#include "sql/driver/mysql_statement.hpp"
#include "sql/driver/mysql_tls.hpp"
#include "sql/parameters.hpp"
#include "sql/time_form.hpp"

namespace hotrow::sql {
namespace {

Failure::Kind classify_mysql(unsigned number, std::string_view state) {
  // Changed since the snapshot, lock wait timeout, deadlock, statement timeout (two ways), and Group
  // Replication's rollback at COMMIT.
  constexpr std::array conflicts{1020U, 1205U, 1213U, 1969U, 3024U, 3101U};
  // Failed in COMMIT or in its replication, killed, shut down or timed out (four ways).
  constexpr std::array losses{1180U, 3100U, 1053U, 1317U, 1927U, 4031U};
  // Under the general state HY000: no default, bad value, SIGNAL, CHECK, a bad date, and a text that a
  // column's character set lacks (five ways).
  constexpr std::array rejections{1364U, 1366U, 1644U, 3819U, 1525U, 1267U, 1270U, 1271U, 3854U, 3988U};
  const bool from_client =
      number == 0 || (number >= 2000 && number < 3000) || (number >= 5000 && number < 6000);
  if (std::ranges::count(conflicts, number) > 0) return Failure::Kind::conflict;
  if (from_client || state.starts_with("08") || std::ranges::count(losses, number) > 0)
    return Failure::Kind::lost;
  if (std::ranges::count(rejections, number) > 0) return Failure::Kind::rejected;
  return state.starts_with("42") || state.starts_with("HY") ? Failure::Kind::invalid
                                                            : Failure::Kind::rejected;
}

using Handle = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

// Whether it has connected.
bool connect_mysql(MYSQL* mysql, const Address& address, const Host& host) {
  const auto socket = address.parameters.find("socket");
  const bool local = socket != address.parameters.end();
  const unsigned protocol = local ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
  const unsigned off = 0;
  mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &connect_timeout_s);
  mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &off);
  mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  const MysqlTls tls(mysql, address);
  return mysql_real_connect(mysql, local ? nullptr : host.name.c_str(), address.user.c_str(),
                            address.password.c_str(), address.database.c_str(), host.port,
                            local ? socket->second.c_str() : nullptr,
                            CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS) != nullptr;
}

bool is_outage(unsigned number, const Address& address) {
  // Too many connections, a shutdown, and no connection (three ways).
  constexpr std::array absences{1040U, 1053U, 2002U, 2003U, 2005U};
  // A server that refuses our certificate may only hang up.
  const bool has_broken = number == 2006 || number == 2013;
  if (has_broken) return !address.tls || address.tls->certificate.empty();
  return std::ranges::count(absences, number) > 0;
}

Handle connect_to_first_host_up(const Address& address) {
  std::string failure;
  bool is_down = true;
  for (const Host& host : address.hosts) {
    Handle mysql(mysql_init(nullptr), mysql_close);
    if (connect_mysql(mysql.get(), address, host)) return mysql;
    failure = mysql_error(mysql.get());
    is_down = is_down && is_outage(mysql_errno(mysql.get()), address);
  }
  if (is_down) throw ServerDown(failure);
  throw Failure(Failure::Kind::lost, failure);
}

void require_supported(std::string_view version) {
  if (boost::icontains(version, "TiDB"))
    throw UnsupportedServer("it is TiDB, where SKIP LOCKED may take no lock, so a unit could be sold twice");
  if (boost::icontains(version, "Vitess") || boost::icontains(version, "PlanetScale")) {
    throw UnsupportedServer(
        "it is Vitess, where a transaction over several shards is not atomic, so an order could be half "
        "stored");
  }
}

// A server without the tables of time zones knows only offsets. Empty for no zone.
std::string zone_assignment(const Dialect& dialect, const std::string& name) {
  if (name.empty()) return {};
  const int offset_s = find_zone(name).value().lookup(std::chrono::system_clock::now()).offset;
  return fmt::format("SET time_zone = IF(CONVERT_TZ(NOW(), '+00:00', {0}) IS NULL, '{1}', {0})",
                     dialect.text(name), offset_name(std::chrono::seconds(offset_s)));
}

class MysqlConnection final : public Connection {
 public:
  explicit MysqlConnection(const Address& address)
      : dialect_(address.dialect()),
        zone_assignment_(zone_assignment(dialect_, address.session_zone)),
        mysql_(connect_to_first_host_up(address)) {
    require_supported(mysql_get_server_info(mysql_.get()));
    socket_.emplace(mysql_get_socket(mysql_.get()));
    is_mariadb_ = mariadb_connection(mysql_.get());
  }

  const Dialect& dialect() const override { return dialect_; }
  bool can_write_without_waiting() const override { return is_mariadb_; }
  bool has_returning() const override { return is_mariadb_; }
  void interrupt() override { socket_->cut(); }

  void run_bound(std::string_view text, std::span<const Parameter> parameters, const OnRow& on_row) override {
    constexpr unsigned empty_query = 1065;
    constexpr unsigned cannot_be_prepared = 1295;
    MysqlStatement statement(mysql_.get());
    if (statement.prepare(text)) {
      if (statement.execute(parameters, on_row)) return note_affected_rows(statement.affected_rows());
    } else if (statement.error_number() == empty_query) {
      refuse_statement("is empty");
    } else if (statement.error_number() == cannot_be_prepared && parameters.empty()) {
      // The server has parsed it by now, so it is known to be only one statement.
      return query(Pipeline().add(std::string(text), on_row).statements);
    }
    fail(statement.error_number(), statement.error_state(), statement.error_message());
  }

 private:
  using Answer = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

  std::vector<Statement> begin_statements(Timeouts timeouts) override {
    if (std::exchange(timeouts_, timeouts) == timeouts) return {{.text = "BEGIN"}};
    // MySQL has no limit for idle transactions alone, so there it ends idle connections too.
    std::string limits = fmt::format(
        "SET innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}, {1} = {2}, net_write_timeout = {2}",
        timeouts.lock_wait.count(), is_mariadb_ ? "idle_transaction_timeout" : "wait_timeout",
        timeouts.idle.count());
    if (is_mariadb_ && timeouts.statement.count() > 0) {
      limits += fmt::format(", max_statement_time = {}", timeouts.statement.count());
    }
    return {{.text = std::move(limits)}, {.text = "BEGIN"}};
  }

  void send(std::span<const Statement> statements) override {
    if (!std::exchange(is_set_up_, true)) set_up();
    if (!is_galera_ && !has_several_primaries_) return send_together(statements);
    for (const Statement& statement : statements) {
      if (!statement.lock_in_cluster.empty()) query(Pipeline().add(statement.lock_in_cluster).statements);
      query({&statement, 1});
    }
  }

  // A trip that would not fit in max_allowed_packet goes in several queries.
  void send_together(std::span<const Statement> statements) {
    constexpr std::size_t query_bytes = 2U << 20;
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
    Pipeline pipeline;
    // Strict, so that a number out of range is refused and not clamped. Dialect::text() relies on
    // backslashes.
    pipeline
        .add(
            "SET NAMES utf8mb4, autocommit = 1, sql_mode = CONCAT_WS(',', 'STRICT_ALL_TABLES', "
            "NULLIF(TRIM(BOTH ',' FROM REPLACE(CONCAT(',', @@sql_mode, ','), "
            "',NO_BACKSLASH_ESCAPES,', ',')), ''))")
        // The guards against a person's slips would refuse or shorten our statements.
        .add(
            "SET completion_type = 0, sql_select_limit = 18446744073709551615, sql_safe_updates = 0, "
            "sql_big_selects = 1, sql_auto_is_null = 0")
        .add("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    if (!zone_assignment_.empty()) pipeline.add(zone_assignment_);
    // A session that waits for a table's lock does not notice that we have gone. A transaction sets its own
    // limit.
    const auto limit = std::clamp<Duration>(time_left().value_or(std::chrono::seconds(10)),
                                            std::chrono::seconds(1), std::chrono::days(1));
    pipeline.add(
        fmt::format("SET lock_wait_timeout = {}", std::chrono::ceil<std::chrono::seconds>(limit).count()));
    pipeline.add("SHOW VARIABLES LIKE 'wsrep_on'", [&](Row row) { is_galera_ = row[1] == "ON"; });
    if (!is_mariadb_) {
      pipeline.add("SHOW VARIABLES LIKE 'group_replication_single_primary_mode'",
                   [&](Row row) { has_several_primaries_ = row[1] == "OFF"; });
    }
    query(pipeline.statements);
    if (is_galera_) set_up_galera();
    // As on Galera, a transaction must see what the other members have committed.
    if (has_several_primaries_)
      query(Pipeline().add("SET group_replication_consistency = 'BEFORE'").statements);
  } catch (const Failure& failure) {
    throw Failure(Failure::Kind::lost, failure.what());
  }

  // Locks are local to a node, so of two transactions that write one row, the cluster rolls one back as a
  // deadlock. If that happens between the statements of one query, the error is lost and the rest commit
  // without the first. So a query has only one. A node also lags, unless it is told to catch up first.
  void set_up_galera() {
    if (mysql_set_server_option(mysql_.get(), MYSQL_OPTION_MULTI_STATEMENTS_OFF) != 0) fail();
    query(Pipeline().add("SET wsrep_sync_wait = 7").statements);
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
    fail(mysql_errno(mysql_.get()), mysql_sqlstate(mysql_.get()), mysql_error(mysql_.get()));
  }

  [[noreturn]] void fail(unsigned number, std::string_view state, std::string_view message) {
    timeouts_.reset();  // its SET may not have run
    constexpr std::array read_only{1015U, 1036U, 1290U, 1792U, 1836U, 1874U};
    if (std::ranges::count(read_only, number) > 0) throw Failure::read_only(message);
    constexpr unsigned syntax_error = 1064;
    if (is_galera_ && number == syntax_error)
      throw Failure(Failure::Kind::invalid,
                    fmt::format("{} (on Galera a query may have only one statement)", message));
    throw Failure(classify_mysql(number, state), message);
  }

  const Dialect dialect_;
  const std::string zone_assignment_;
  Handle mysql_;
  std::optional<Socket> socket_;
  bool is_mariadb_ = false;
  bool is_galera_ = false;
  bool has_several_primaries_ = false;  // in Group Replication
  bool is_set_up_ = false;
  std::optional<Timeouts> timeouts_;  // what the session is set to
};

}  // namespace

std::unique_ptr<Connection> open_mysql(const Address& address) {
  static std::once_flag initialised;
  std::call_once(initialised, [] {
    mysql_library_init(0, nullptr, nullptr);
    init_mysql_tls();
  });
  return std::make_unique<MysqlConnection>(address);
}

}  // namespace hotrow::sql
