#include <algorithm>

#include <fmt/format.h>
#include <libpq-fe.h>

#include "base/text.hpp"
#include "sql/driver/driver.hpp"

namespace hotrow::sql {
namespace {

Failure::Kind classify_postgres(std::string_view state) {
  const auto among = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return state.starts_with(prefix); });
  };
  if (among({"40001", "40P01", "55P03", "57014"})) return Failure::Kind::conflict;
  if (state.empty() || among({"08", "25P03", "40003", "53", "57", "58", "XX"})) return Failure::Kind::lost;
  return among({"0A", "25", "3D", "3F", "42"}) ? Failure::Kind::invalid : Failure::Kind::rejected;
}

PGconn* connect_postgres(const Address& address) {
  std::vector<std::string> hosts;
  std::vector<std::string> ports;
  for (const Host& host : address.hosts) {
    hosts.push_back(host.name);
    ports.push_back(host.port == 0 ? "" : std::to_string(host.port));
  }
  if (std::ranges::all_of(ports, &std::string::empty)) ports.clear();  // which leaves it to PGPORT
  std::map<std::string, std::string> settings{{"host", fmt::to_string(fmt::join(hosts, ","))},
                                              {"port", fmt::to_string(fmt::join(ports, ","))},
                                              {"user", address.user},
                                              {"password", address.password},
                                              {"dbname", address.database},
                                              {"connect_timeout", std::to_string(connect_timeout_s)},
                                              {"fallback_application_name", "hotrow"}};
  for (const auto& [name, value] : address.parameters) settings[name] = value;
  if (const auto& tls = address.tls) {
    settings["sslmode"] = tls->verifies_name ? "verify-full" : "verify-ca";
    settings["sslrootcert"] = tls->authorities;
    settings["sslcert"] = tls->certificate;
    settings["sslkey"] = tls->key;
    settings["gssencmode"] = "disable";  // libpq would prefer it to TLS
  }
  settings["client_encoding"] = "UTF8";
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : settings) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  return PQconnectdbParams(names.data(), values.data(), 0);
}

// What the URL would have the application's driver set on its session.
Pipeline url_settings(const Address& address) {
  Pipeline pipeline;
  if (!address.search_path.empty()) pipeline.add("SET LOCAL " + search_path_setting(address));
  if (!address.session_zone.empty())
    pipeline.add("SET LOCAL timezone = " + address.dialect().text(address.session_zone));
  return pipeline;
}

// What we acknowledge must outlive a crash, and every value of synchronous_commit but `off` waits for the
// disk. The query comes last in the transaction, since after it the isolation level can no longer be chosen.
std::string with_durable_commit(std::span<const Statement> statements) {
  constexpr std::string_view commit = "COMMIT";
  std::string text = join_statements(statements);
  if (statements.back().text != commit) return text;
  return text.insert(text.rfind(commit),
                     "SELECT set_config('synchronous_commit', 'local', true) "
                     "WHERE current_setting('synchronous_commit') = 'off';");
}

// It sets nothing on the session and prepares nothing, so it works through PgBouncer in transaction mode.
class PostgresConnection final : public Connection {
 public:
  explicit PostgresConnection(const Address& address)
      : dialect_(address.dialect()),
        url_settings_(url_settings(address)),
        postgres_(connect_postgres(address), PQfinish) {
    if (PQstatus(postgres_.get()) != CONNECTION_OK) throw lost();
    PQsetNoticeProcessor(postgres_.get(), [](void*, const char*) {}, nullptr);
    socket_.emplace(PQsocket(postgres_.get()));
  }

  const Dialect& dialect() const override { return dialect_; }
  void interrupt() override { socket_->cut(); }

 private:
  using Answer = std::unique_ptr<PGresult, decltype(&PQclear)>;

  std::vector<Statement> begin_statements(Timeouts patience) override {
    Pipeline pipeline;
    pipeline.add("BEGIN ISOLATION LEVEL READ COMMITTED")
        .add(fmt::format("SET LOCAL lock_timeout = '{}s'", patience.lock_wait.count()))
        .add(fmt::format("SET LOCAL idle_in_transaction_session_timeout = '{}s'", patience.idle.count()))
        // A server that is stuck sending an answer does not count as idle.
        .add(fmt::format("SET LOCAL tcp_user_timeout = '{}s'", patience.idle.count()));
    if (patience.statement.count() > 0) {
      pipeline.add(fmt::format("SET LOCAL statement_timeout = '{}s'", patience.statement.count()));
    }
    return std::move(pipeline.statements);
  }

  // Several statements in one query are one transaction, so SET LOCAL covers them, and a BEGIN among them
  // keeps it. DISCARD ALL cannot run in a transaction.
  void send(std::span<const Statement> statements) override {
    if (PQtransactionStatus(postgres_.get()) != PQTRANS_IDLE || statements.front().text == "DISCARD ALL")
      return query(statements);
    Pipeline pipeline = url_settings_;
    // A backend that waits for a table's lock does not notice that we have gone, and keeps its place among
    // the server's connections.
    if (const auto left = time_left()) {
      const Duration limit = std::clamp<Duration>(*left, Duration(1), std::chrono::days(24));
      pipeline.add(fmt::format("SET LOCAL lock_timeout = {}", limit.count()));
    }
    if (pipeline.statements.empty()) return query(statements);
    pipeline.statements.insert(pipeline.statements.end(), statements.begin(), statements.end());
    query(pipeline.statements);
  }

  void query(std::span<const Statement> statements) {
    if (!PQsendQuery(postgres_.get(), with_durable_commit(statements).c_str())) throw lost();
    std::vector<Answer> answers;
    while (PGresult* answer = PQgetResult(postgres_.get())) {
      answers.emplace_back(answer, PQclear);
      if (!is_complete(answer) && PQresultStatus(answer) != PGRES_FATAL_ERROR)
        throw lost();  // COPY never ends
    }
    for (std::size_t i = 0; i < answers.size(); ++i) {
      if (!is_complete(answers[i].get())) throw failure(answers[i].get());
      note_affected_rows(parse_integer<std::int64_t>(PQcmdTuples(answers[i].get())).value_or(0));
      if (i < statements.size() && statements[i].on_row) read_rows(answers[i].get(), statements[i].on_row);
    }
  }

  bool is_closed_by_server() const override { return socket_->is_readable(); }

  static bool is_complete(const PGresult* answer) {
    return PQresultStatus(answer) == PGRES_COMMAND_OK || PQresultStatus(answer) == PGRES_TUPLES_OK;
  }

  static void read_rows(const PGresult* answer, const OnRow& on_row) {
    std::vector<Row::Cell> cells(static_cast<std::size_t>(PQnfields(answer)));
    for (int row = 0; row < PQntuples(answer); ++row) {
      for (int column = 0; Row::Cell & cell : cells) {
        cell = PQgetisnull(answer, row, column) ? Row::Cell() : PQgetvalue(answer, row, column);
        ++column;
      }
      on_row(Row(cells));
    }
  }

  Failure failure(const PGresult* answer) const {
    const char* state = PQresultErrorField(answer, PG_DIAG_SQLSTATE);
    const char* message = PQresultErrorField(answer, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !message) return lost();
    if (std::string_view(state) == "25006") return Failure::read_only(message);
    const auto kind = classify_postgres(state);
    // An error with a context comes from inside a trigger, which may give itself any state.
    const bool from_trigger = kind == Failure::Kind::invalid && PQresultErrorField(answer, PG_DIAG_CONTEXT);
    return Failure(from_trigger ? Failure::Kind::rejected : kind, message);
  }

  Failure lost() const {
    const std::string_view message = PQerrorMessage(postgres_.get());
    return Failure(Failure::Kind::lost, message.substr(0, message.find('\n')));
  }

  const Dialect dialect_;
  const Pipeline url_settings_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> postgres_;
  std::optional<Socket> socket_;
};

}  // namespace

std::vector<std::string> libpq_parameters() {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(PQconninfoParse("", nullptr),
                                                                             PQconninfoFree);
  std::vector<std::string> names;
  for (const PQconninfoOption* option = options.get(); option && option->keyword; ++option)
    names.emplace_back(option->keyword);
  return names;
}

std::unique_ptr<Connection> open_postgres(const Address& address) {
  return std::make_unique<PostgresConnection>(address);
}

}  // namespace hotrow::sql
