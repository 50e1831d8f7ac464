#include <algorithm>
#include <optional>
#include <utility>
#include <variant>

#include <fmt/format.h>
#include <libpq-fe.h>

#include "base/text.hpp"
#include "sql/driver/driver.hpp"
#include "sql/parameters.hpp"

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

// Calls one of libpq's functions that take connection parameters.
template <class Connect>
auto with_parameters(const Address& address, Connect connect) {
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
  return connect(names.data(), values.data(), 0);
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

// Parameters as libpq takes them. Each has the type that the server would give it as a literal, so text and
// NULL have none, and take that of their place in the statement.
class PostgresParameters {
 public:
  explicit PostgresParameters(std::span<const Parameter> parameters) {
    for (const Parameter& parameter : parameters)
      std::visit([this](auto value) { add(value); }, parameter.value);
    for (const auto& text : texts_) values_.push_back(text ? text->c_str() : nullptr);
  }

  int size() const { return static_cast<int>(types_.size()); }
  const Oid* types() const { return types_.data(); }
  const char* const* values() const { return values_.data(); }
  bool has_untyped() const { return std::ranges::count(types_, no_type) > 0; }

  // If the error says that a parameter's place gives it no type, makes that parameter text and returns true.
  bool type_as_text(const PGresult* error) {
    const char* state = PQresultErrorField(error, PG_DIAG_SQLSTATE);
    if (!state || std::string_view(state) != "42P18") return false;
    // The message has the parameter's number in every language.
    std::string_view digits = PQresultErrorField(error, PG_DIAG_MESSAGE_PRIMARY);
    digits.remove_prefix(std::min(digits.find_first_of("0123456789"), digits.size()));
    const auto number =
        parse_integer<std::int64_t>(digits.substr(0, digits.find_first_not_of("0123456789"))).value_or(0);
    if (number < 1 || number > size()) return false;
    return std::exchange(types_[static_cast<std::size_t>(number - 1)], text_type) == no_type;
  }

 private:
  // From the catalog pg_type, where they never change.
  static constexpr Oid no_type = 0;
  static constexpr Oid bool_type = 16;
  static constexpr Oid int8_type = 20;
  static constexpr Oid int4_type = 23;
  static constexpr Oid text_type = 25;
  static constexpr Oid numeric_type = 1700;

  void add(std::monostate) { push(no_type, std::nullopt); }
  void add(bool truth) { push(bool_type, truth ? "t" : "f"); }
  void add(std::integral auto number) {
    const Oid wide_type = std::in_range<std::int64_t>(number) ? int8_type : numeric_type;
    push(std::in_range<std::int32_t>(number) ? int4_type : wide_type, std::to_string(number));
  }
  void add(double number) { push(numeric_type, decimal_text(number)); }
  void add(std::string_view text) { push(no_type, std::string(text)); }
  void push(Oid type, std::optional<std::string> text) {
    types_.push_back(type);
    texts_.push_back(std::move(text));
  }

  std::vector<Oid> types_;
  std::vector<std::optional<std::string>> texts_;
  std::vector<const char*> values_;  // point into texts_
};

// It sets nothing on the session and names no prepared statement, so it works through PgBouncer in
// transaction mode.
class PostgresConnection final : public Connection {
 public:
  explicit PostgresConnection(const Address& address)
      : dialect_(address.dialect()),
        url_settings_(url_settings(address)),
        postgres_(with_parameters(address, PQconnectdbParams), PQfinish) {
    if (PQstatus(postgres_.get()) != CONNECTION_OK) throw lost();
    PQsetNoticeProcessor(postgres_.get(), [](void*, const char*) {}, nullptr);
    socket_.emplace(PQsocket(postgres_.get()));
  }

  const Dialect& dialect() const override { return dialect_; }
  void interrupt() override { socket_->cut(); }

  void run_bound(std::string_view statement, std::span<const Parameter> parameters,
                 const OnRow& on_row) override {
    const std::string text = number_placeholders(statement, parameters.size());
    PostgresParameters bound(parameters);
    for (;;) {
      const std::vector<Answer> answers = send_bound(text, bound);
      const auto failed =
          std::ranges::find_if_not(answers, [](const Answer& answer) { return is_complete(answer.get()); });
      if (failed == answers.end()) {
        note_affected_rows(parse_integer<std::int64_t>(PQcmdTuples(answers.back().get())).value_or(0));
        return read_rows(answers.back().get(), on_row);
      }
      if (failed + 1 == answers.end() || !bound.type_as_text(failed->get())) throw failure(failed->get());
      query(Pipeline().add("ROLLBACK TO hotrow_parse").add("RELEASE hotrow_parse").statements);
    }
  }

 private:
  using Answer = std::unique_ptr<PGresult, decltype(&PQclear)>;

  // One round trip, whose last answer is the statement's. The server refuses a parameter that gets no type
  // from its place, as in `? IS NULL` or concat(?). So that this does not end the transaction, a statement
  // that may have one is first parsed under a savepoint.
  std::vector<Answer> send_bound(const std::string& text, const PostgresParameters& bound) {
    PGconn* postgres = postgres_.get();
    std::size_t commands = 0;
    const auto count_command = [&](int is_queued) {
      if (is_queued == 0) throw lost();
      ++commands;
    };
    if (PQenterPipelineMode(postgres) == 0) throw lost();
    if (bound.has_untyped()) {
      count_command(
          PQsendQueryParams(postgres, "SAVEPOINT hotrow_parse", 0, nullptr, nullptr, nullptr, nullptr, 0));
      count_command(PQsendPrepare(postgres, "", text.c_str(), bound.size(), bound.types()));
      count_command(
          PQsendQueryParams(postgres, "RELEASE hotrow_parse", 0, nullptr, nullptr, nullptr, nullptr, 0));
    }
    count_command(PQsendQueryParams(postgres, text.c_str(), bound.size(), bound.types(), bound.values(),
                                    nullptr, nullptr, 0));
    if (PQpipelineSync(postgres) == 0) throw lost();

    // A null follows each command's answer.
    std::vector<Answer> answers;
    while (answers.size() < commands) {
      const PGresult* answer = answers.emplace_back(PQgetResult(postgres), PQclear).get();
      const ExecStatusType status = PQresultStatus(answer);
      if (!answer ||
          (!is_complete(answer) && status != PGRES_FATAL_ERROR && status != PGRES_PIPELINE_ABORTED))
        throw lost();  // COPY never ends
      if (Answer(PQgetResult(postgres), PQclear)) throw lost();
    }
    const Answer sync(PQgetResult(postgres), PQclear);
    if (PQresultStatus(sync.get()) != PGRES_PIPELINE_SYNC || PQexitPipelineMode(postgres) == 0) throw lost();
    return answers;
  }

  std::vector<Statement> begin_statements(Timeouts timeouts) override {
    Pipeline pipeline;
    pipeline.add("BEGIN ISOLATION LEVEL READ COMMITTED")
        .add(fmt::format("SET LOCAL lock_timeout = '{}s'", timeouts.lock_wait.count()))
        .add(fmt::format("SET LOCAL idle_in_transaction_session_timeout = '{}s'", timeouts.idle.count()))
        // A server that is stuck sending an answer does not count as idle.
        .add(fmt::format("SET LOCAL tcp_user_timeout = '{}s'", timeouts.idle.count()));
    if (timeouts.statement.count() > 0) {
      pipeline.add(fmt::format("SET LOCAL statement_timeout = '{}s'", timeouts.statement.count()));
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

// A certificate that does not verify would look like silence. So the ping verifies none, and therefore brings
// no real login or setting.
bool is_postgres_down(const Address& address) {
  Address anonymous = address;
  anonymous.tls.reset();
  std::erase_if(anonymous.parameters, [](const auto& entry) {
    return !entry.first.starts_with("host") && entry.first != "port" && entry.first != "connect_timeout";
  });
  anonymous.parameters.insert({{"sslmode", "disable"}, {"application_name", "ping"}});
  anonymous.user = anonymous.password = anonymous.database = "ping";
  const PGPing state = with_parameters(anonymous, PQpingParams);
  return state == PQPING_NO_RESPONSE || state == PQPING_REJECT;
}

std::unique_ptr<Connection> open_postgres(const Address& address) {
  return std::make_unique<PostgresConnection>(address);
}

}  // namespace hotrow::sql
